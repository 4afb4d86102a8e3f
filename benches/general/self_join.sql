SELECT a.l_shipmode, count(*) AS n
FROM lineitem a JOIN lineitem b ON a.l_orderkey = b.l_orderkey AND a.l_linenumber < b.l_linenumber AND a.l_shipmode = b.l_shipmode
GROUP BY 1 ORDER BY 1
