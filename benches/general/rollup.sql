SELECT l_returnflag, l_shipmode, year(l_shipdate) AS shipped, sum(l_extendedprice) AS total, count(*) AS n
FROM lineitem
GROUP BY ROLLUP (l_returnflag, l_shipmode, year(l_shipdate)) ORDER BY 1, 2, 3
