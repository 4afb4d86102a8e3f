SELECT count(*) AS n, count(a.o_custkey) AS early, count(b.o_custkey) AS late
FROM (SELECT o_custkey, o_orderdate
FROM orders
WHERE o_orderstatus = 'F') a
FULL JOIN (SELECT o_custkey, o_orderdate
FROM orders
WHERE o_orderstatus = 'O') b ON a.o_custkey = b.o_custkey
