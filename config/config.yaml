# The default run. Every key is described in gatebench's docs/config.md.
seed: 42
suites: [queries, graph, commands, agent]

queries:
  # Your own tables and queries. Edit this example, or list another file.
  workloads:
    - {name: shop, file: data/shop/workload.yaml}
  # There are also neo4j and age. A system that is not installed is skipped.
  systems: [duckdb, sqlite, ladybug, postgres]

graph:
  datasets:
    - {name: random, shape: random, nodes: [5000, 20000], degree: 8, hops: [1, 2, 3]}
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
    - ontological
    - ontological_raw
  workloads: [reach]
  runs: 10
  query_timeout_s: 120

tables: {backend: duckdb, arms: [sql, fs], devices: 4, points: 1000}
commands: {warmup: 2, repeats: 5, include_write: false}

agent:
  # A scripted solver: no model runs. For a model, see docs/agent.md.
  client: reference
  tasks: all
  repeats: 10
  application_repeats: 1
