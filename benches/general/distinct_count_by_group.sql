SELECT l_shipmode, count(DISTINCT l_partkey) AS parts, sum(l_quantity) AS quantity
FROM lineitem
GROUP BY l_shipmode ORDER BY 1
