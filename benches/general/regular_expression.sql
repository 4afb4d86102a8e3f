SELECT regexp_extract(p_name, '^([a-z]+) ', 1) AS colour, count(*) AS n
FROM part
GROUP BY 1 ORDER BY 1
