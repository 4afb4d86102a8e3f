SELECT l_linestatus, stddev(l_extendedprice) AS spread, corr(l_quantity, l_extendedprice) AS link, median(l_quantity) AS middle
FROM lineitem
GROUP BY 1 ORDER BY 1
