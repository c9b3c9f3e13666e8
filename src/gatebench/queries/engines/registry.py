"""Every engine, by name. Other packages add theirs through the entry point group below."""

from gatebench.measure.systems.registry import EngineInfo, Registry, package, sqlite_library

ENTRY_POINT_GROUP = "gatebench.query_engines"

_HERE = "gatebench.queries.engines"

# In the order in which they are asked to referee. SQLite has the fewest types of those with SQL.
BUILT_IN = {
    "duckdb": EngineInfo(f"{_HERE}.duckdb:DuckDb", package("duckdb")),
    "postgres": EngineInfo(f"{_HERE}.postgres:Postgres", package("psycopg"), "postgres"),
    "sqlite": EngineInfo(f"{_HERE}.sqlite:Sqlite", sqlite_library),
    "ladybug": EngineInfo(f"{_HERE}.ladybug:Ladybug", package("ladybug"), language="cypher"),
    "neo4j": EngineInfo(f"{_HERE}.neo4j:Neo4j", package("neo4j"), "neo4j", language="cypher"),
    "age": EngineInfo(
        f"{_HERE}.age:Age", package("psycopg"), "postgres", ("age",), language="cypher"
    ),
}

ENGINES = Registry("queries", ENTRY_POINT_GROUP, BUILT_IN, {"cte": "PostgreSQL's is 'postgres'"})
