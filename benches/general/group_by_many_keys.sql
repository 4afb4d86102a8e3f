SELECT l_partkey, l_suppkey, l_shipmode, sum(l_quantity) AS quantity
FROM lineitem
GROUP BY l_partkey, l_suppkey, l_shipmode ORDER BY quantity DESC, 1, 2, 3 LIMIT 10
