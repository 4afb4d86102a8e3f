SELECT sum(l_quantity * ps_supplycost) AS cost
FROM lineitem JOIN partsupp ON l_partkey = ps_partkey AND l_suppkey = ps_suppkey
