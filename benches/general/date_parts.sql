SELECT date_trunc('month', o_orderdate) AS started, dayofweek(o_orderdate) AS weekday, count(*) AS n
FROM orders
GROUP BY 1, 2 ORDER BY n DESC, 1 LIMIT 10
