SELECT avg(o_totalprice - earlier) AS change
FROM (SELECT o_totalprice, lag(o_totalprice) OVER (ORDER BY o_orderdate, o_orderkey) AS earlier
FROM orders) t
