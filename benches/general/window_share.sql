SELECT count(*) AS n
FROM (SELECT ps_supplycost, avg(ps_supplycost) OVER (PARTITION BY ps_suppkey) AS usual
FROM partsupp) t
WHERE ps_supplycost > usual
