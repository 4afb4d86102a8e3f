SELECT c_custkey, c_address
FROM customer
WHERE c_name = 'Customer#000077777'
