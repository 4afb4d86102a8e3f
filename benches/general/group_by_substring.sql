SELECT substring(c_phone, 1, 6) AS area, count(*) AS n, avg(c_acctbal) AS balance
FROM customer
GROUP BY 1 ORDER BY n DESC, area LIMIT 10
