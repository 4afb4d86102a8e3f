SELECT c_mktsegment, c_nationkey, o_orderpriority, avg(o_totalprice) AS price
FROM orders JOIN customer ON o_custkey = c_custkey
GROUP BY CUBE (c_mktsegment, c_nationkey, o_orderpriority) ORDER BY price DESC LIMIT 20
