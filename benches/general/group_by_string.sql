SELECT o_clerk, count(*) AS n, sum(o_totalprice) AS total
FROM orders
GROUP BY o_clerk ORDER BY total DESC LIMIT 10
