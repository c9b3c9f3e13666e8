# Thirteen systems on 50,000 nodes and a million edges: snakemake --configfile config/comparison.yaml
suites: [graph]

graph:
  datasets:
    - {name: comparison, shape: random, nodes: 50000, degree: 20, hops: [1, 2, 3], starts: 3}
  systems:
    - duckdb
    - sqlite
    - ladybug
    - cte
    - postgres
    - neo4j
    - age
    - age_explicit
    - typedb
    - typedb_recursive
    - pggraph
    - ontological
    - ontological_raw
  workloads: [reach]
  reference: cte
  query_timeout_s: 10
  cell_budget_s: 2
  blocks: 5
