SELECT count(*) AS n, sum(o_totalprice) AS total
FROM (SELECT o_totalprice, row_number() OVER (PARTITION BY o_custkey ORDER BY o_totalprice DESC) AS place
FROM orders) t
WHERE place <= 3
