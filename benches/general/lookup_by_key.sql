SELECT *
FROM orders
WHERE o_orderkey = 3000001
