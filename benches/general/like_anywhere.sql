SELECT count(*) AS n
FROM lineitem
WHERE l_comment LIKE '%fox%' AND l_comment NOT LIKE '%ly%s'
