SELECT upper(substring(o_comment, 1, 2)) AS start, max(length(replace(o_comment, 'the', ''))) AS longest, count(*) AS n
FROM orders
WHERE lower(o_comment) LIKE '%pending%'
GROUP BY 1 ORDER BY 1
