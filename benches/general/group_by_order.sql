SELECT l_orderkey, count(*) AS n, max(l_shipdate) AS latest, sum(l_extendedprice) AS total
FROM lineitem
GROUP BY l_orderkey ORDER BY total DESC, l_orderkey LIMIT 10
