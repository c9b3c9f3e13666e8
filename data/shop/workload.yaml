# A workload: tables, and queries on them. `snakemake gate` proves the answers, and
# `snakemake reports/queries.md` also times them. Paths are relative to this file.
# gatebench's docs/queries.md describes every key.

tables:
  # CSV or Parquet. In a graph engine, a table with a `key` is a label ...
  - {name: Customer, file: customers.csv, key: id, indexes: [joined]}
  - {name: Product, file: products.csv, key: id, types: {price: "decimal(8,2)"}}
  # ... and one with `from` and `to` is a relationship.
  - {name: BOUGHT, file: bought.csv, from: {customer: Customer}, to: {product: Product}}
  - {name: REFERRED, file: referred.csv, from: {sponsor: Customer}, to: {friend: Customer}}

queries:
  - name: best_sellers
    # `$name` is a bound parameter. The name at the end of ORDER BY breaks ties.
    sql: |
      SELECT p.name, sum(b.quantity) AS sold
      FROM BOUGHT b JOIN Product p ON p.id = b.product
      WHERE b.day >= $since
      GROUP BY p.name ORDER BY sold DESC, p.name LIMIT 3
    cypher: |
      MATCH (:Customer)-[b:BOUGHT]->(p:Product) WHERE b.day >= $since
      RETURN p.name AS name, sum(b.quantity) AS sold ORDER BY sold DESC, name LIMIT 3
    parameters: [{since: 2025-01-01}, {since: 2025-04-01}]
    ordered: true  # Without this, rows may come in any order.

  # With no `cypher`, graph engines report it as unsupported.
  - name: revenue_by_city
    sql: {file: revenue_by_city.sql}

  - name: referred_by
    sql: |
      WITH RECURSIVE downline(id) AS (
        SELECT friend FROM REFERRED WHERE sponsor = $customer
        UNION
        SELECT r.friend FROM downline d JOIN REFERRED r ON r.sponsor = d.id
      )
      SELECT c.name, c.joined FROM downline d JOIN Customer c ON c.id = d.id
    cypher: |
      MATCH (a:Customer)-[:REFERRED*1..10]->(c:Customer) WHERE a.id = $customer
      RETURN DISTINCT c.name, c.joined
    # Parameters can also come from a file, or from the data.
    parameters: {sql: SELECT id AS customer FROM Customer WHERE id <= 3}
