"""A user's `queries.reach` cannot change any graph engine's store."""

import pytest

from engines.stores import GRAPH, connected, ids, load, reached, served
from gatebench.core.errors import GatebenchError
from gatebench.graph.queries import Query

SQL = [
    "DELETE FROM edges WHERE src = {start} RETURNING dst",
    "SELECT {start}; DELETE FROM edges",
    "WITH one AS (SELECT {start}) DELETE FROM edges RETURNING dst",
]
POSTGRES = [
    *SQL,
    "WITH gone AS (DELETE FROM edges WHERE src = {start} RETURNING dst) SELECT dst FROM gone",
    "SELECT {start} FROM set_config('default_transaction_read_only', 'off', false)",
    "SELECT {start} AS id INTO copied",
]
CYPHER = [
    "MATCH (a:Node {id: {start}})-[e:Edge]->(b:Node) DELETE e RETURN b.id",
    "MATCH (a:Node {id: {start}}) SET a.val = -1 RETURN a.id",
]
WRITES = {
    "sqlite": ["PRAGMA query_only = false", *SQL],
    "duckdb": [*SQL, "COPY (SELECT {start}) TO 'graph.duckdb'"],
    "ladybug": [*CYPHER, "COPY (MATCH (a:Node) RETURN a.id) TO 'ids.csv'", "CALL timeout = 0"],
    "cte_bfs": POSTGRES,
    "age": [
        *(f"SELECT id::bigint FROM cypher('bench', $$ {c} $$) AS (id agtype)" for c in CYPHER),
        "SELECT {start} FROM drop_graph('bench', true)",
    ],
    "neo4j": [*CYPHER, "DROP INDEX gatebench_val"],
    "pggraph": [*POSTGRES, *(f"SELECT 1 FROM graph.{change}()" for change in ("reset", "build"))],
    "ontological": [
        "SELECT 1 FROM og_cypher('bench', $$ MATCH (a:Node {nid: {start}}) SET a.val = -1 $$)",
        "SELECT 1 FROM og_cypher('bench', $$ MATCH (a:Node {nid: {start}}) DETACH DELETE a $$)",
        "SELECT {start} FROM set_config('role', 'none', false)",
        "SELECT {start} FROM og_drop_graph('bench')",
    ],
    "typedb": ["match $a isa node, has id {start}; $e isa edge (src: $a); delete $e;"],
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "neo4j")) for name in WRITES]
)
def test_a_write_fails_and_leaves_no_trace(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    query = Query("reach", 2)
    with served(name, tmp_path) as engine:
        load(engine)
        with connected(engine, for_queries=True):
            for text in WRITES[name]:
                with pytest.raises((GatebenchError, *engine.errors)):
                    ids(engine, text)
        with connected(engine, for_queries=True):
            assert ids(engine, engine.wording(query).ids) == reached(query)
            assert ids(engine, engine.floor) == [1]
        assert engine.holds() == GRAPH.content_hash()
        with connected(engine):
            assert engine.read_back().content_hash() == GRAPH.content_hash()
