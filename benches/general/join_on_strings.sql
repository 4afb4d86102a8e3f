SELECT count(*) AS n
FROM orders a JOIN orders b ON a.o_comment = b.o_comment
WHERE a.o_orderkey < b.o_orderkey
