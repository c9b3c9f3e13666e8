# Ways of answering "the nodes within k hops": snakemake --configfile config/deep.yaml
suites: [graph]

graph:
  datasets:
    - {name: dense, shape: random, nodes: 50000, degree: 20, starts: 2,
       hops: [1, 2, 3, 4, 5, 6, 7, 8, 10, 16, 20]}
    - {name: sparse, shape: random, nodes: 200000, degree: 4, starts: 2,
       hops: [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20]}
    # From the first node, so that the deepest query does not run off the end.
    - {name: chain, shape: chain, nodes: 1000000, starts: [0], hops: [10, 100, 1000, 10000, 100000]}
    - {name: grid, shape: grid, nodes: 1000000, starts: [0], hops: [10, 20, 50, 100, 500, 1000]}
  systems:
    - csr
    - cte
    - cte_trails
    - cte_bfs
    - ontological
    - ontological_no_rewrite
    - ontological_vlp
    - ontological_reach_sql
    - ontological_reach
    - ontological_csr
  workloads: [reach]
  reference: csr
  # Half of these enumerate paths, and never finish at depth. They fill the disk while they try.
  query_timeout_s: 3
  runs: 6
  blocks: 3
  cell_budget_s: 0.6
  warmup_budget_s: 0.2
