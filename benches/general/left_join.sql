SELECT count(*) AS n, count(l_orderkey) AS returned, sum(o_totalprice) AS total
FROM orders
LEFT JOIN lineitem ON o_orderkey = l_orderkey AND l_returnflag = 'R'
