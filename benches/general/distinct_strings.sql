SELECT count(DISTINCT o_comment) AS n
FROM orders
