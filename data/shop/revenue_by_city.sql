-- Customers without a city are a group of their own.
SELECT c.city, count(DISTINCT c.id) AS buyers, sum(b.quantity * p.price) AS revenue
FROM BOUGHT b
JOIN Customer c ON c.id = b.customer
JOIN Product p ON p.id = b.product
GROUP BY c.city;
