# Servers for `server: external`, on loopback ports. docs/systems.md has the matching config.
#   export GATEBENCH_PASSWORD=...   # eight characters or more
#   docker compose -f envs/compose.yaml up -d neo4j age
name: gatebench

x-postgres: &postgres
  environment:
    POSTGRES_PASSWORD: ${GATEBENCH_PASSWORD:?set GATEBENCH_PASSWORD}
  shm_size: 1g
  # What a managed PostgreSQL gets.
  command: >-
    postgres -c shared_buffers=512MB -c work_mem=64MB -c maintenance_work_mem=256MB
    -c random_page_cost=1.1 -c jit=off -c autovacuum=off

services:
  postgres:
    <<: *postgres
    image: postgres:17.6
    ports: ["127.0.0.1:15432:5432"]

  age:
    <<: *postgres
    image: apache/age:release_PG16_1.5.0
    ports: ["127.0.0.1:15433:5432"]

  pggraph:
    <<: *postgres
    image: ghcr.io/evokoa/pggraph:1.0.0
    # The same tuning, after the two settings of the image's own command.
    command: >-
      postgres -c shared_preload_libraries=pg_cron,graph -c cron.database_name=graph
      -c shared_buffers=512MB -c work_mem=64MB -c maintenance_work_mem=256MB
      -c random_page_cost=1.1 -c jit=off -c autovacuum=off
    ports: ["127.0.0.1:15434:5432"]

  neo4j:
    image: neo4j:5.26.12-community
    environment:
      NEO4J_AUTH: neo4j/${GATEBENCH_PASSWORD:?set GATEBENCH_PASSWORD}
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 1g
      NEO4J_dbms_usage__report_enabled: "false"
    ports: ["127.0.0.1:17687:7687"]

  # Its account is admin, with the password `password`.
  typedb:
    image: typedb/typedb:3.12.3
    command:
      - --diagnostics.reporting.metrics=false
      - --diagnostics.reporting.errors=false
    ports: ["127.0.0.1:11729:1729"]
