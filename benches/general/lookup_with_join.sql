SELECT l_orderkey, l_quantity, p_name
FROM lineitem JOIN part ON l_partkey = p_partkey
WHERE p_partkey = 123456 ORDER BY 1, 2
