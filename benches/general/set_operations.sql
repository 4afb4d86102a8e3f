SELECT count(*) AS n
FROM (SELECT l_partkey
FROM lineitem
WHERE l_shipmode = 'AIR'
EXCEPT SELECT ps_partkey
FROM partsupp
WHERE ps_availqty < 2000) t
