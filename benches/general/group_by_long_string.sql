SELECT l_comment, count(*) AS n
FROM lineitem
GROUP BY l_comment ORDER BY n DESC, l_comment LIMIT 10
