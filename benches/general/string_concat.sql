SELECT max(concat(o_clerk, '-', trim(o_comment))) AS latest, sum(length(o_comment)) AS letters
FROM orders
