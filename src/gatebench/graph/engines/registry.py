"""Every engine, by name. Other packages add theirs through the entry point group below."""

from gatebench.measure.systems.registry import EngineInfo, Registry, package, sqlite_library

ENTRY_POINT_GROUP = "gatebench.engines"

_HERE = "gatebench.graph.engines"
_TYPEDB = package("typedb-driver")
_ONTOLOGICAL = ("ontological", "vector")


def _on_postgres(adapter: str, *needs: str, reuses: str | None = None) -> EngineInfo:
    return EngineInfo(f"{_HERE}.{adapter}", package("psycopg"), "postgres", needs, reuses)


def _on_ontological(adapter: str) -> EngineInfo:
    return _on_postgres(adapter, *_ONTOLOGICAL, reuses="ontological")


BUILT_IN = {
    "duckdb": EngineInfo(f"{_HERE}.duckdb:DuckDb", package("duckdb")),
    "sqlite": EngineInfo(f"{_HERE}.sqlite:Sqlite", sqlite_library),
    "ladybug": EngineInfo(f"{_HERE}.ladybug:Ladybug", package("ladybug")),
    "csr": EngineInfo(f"{_HERE}.csr:Csr", package("numba")),
    "cte": _on_postgres("postgres:OnPostgres"),
    "postgres": _on_postgres("postgres_traversals:AnyWording", reuses="cte"),
    "cte_trails": _on_postgres("postgres_traversals:Trails", reuses="cte"),
    "cte_bfs": _on_postgres("postgres_traversals:BreadthFirst", reuses="cte"),
    "neo4j": EngineInfo(f"{_HERE}.neo4j:Neo4j", package("neo4j"), "neo4j"),
    "age": _on_postgres("age:Age", "age"),
    "age_explicit": _on_postgres("age:AgeExplicit", "age", reuses="age"),
    "typedb": EngineInfo(f"{_HERE}.typedb:TypeDb", _TYPEDB, "typedb"),
    "typedb_recursive": EngineInfo(
        f"{_HERE}.typedb:TypeDbRecursive", _TYPEDB, "typedb", reuses="typedb"
    ),
    "pggraph": _on_postgres("pggraph:PgGraph", "graph"),
    "ontological": _on_postgres("ontological:Ontological", *_ONTOLOGICAL),
    "ontological_no_rewrite": _on_ontological("ontological:WithoutRewrite"),
    "ontological_raw": _on_ontological("ontological_storage:Raw"),
    "ontological_vlp": _on_ontological("ontological_storage:Vlp"),
    "ontological_reach_sql": _on_ontological("ontological_storage:ReachSql"),
    "ontological_reach": _on_ontological("ontological_storage:Reach"),
    "ontological_csr": _on_ontological("ontological_storage:Csr"),
}

_HINTS = {"postgres": "PostgreSQL's is 'cte' in one wording, or 'postgres' in the fastest of three"}

ENGINES = Registry("graph", ENTRY_POINT_GROUP, BUILT_IN, _HINTS, yielded=("postgres",))
engine_names, engine_info = ENGINES.names, ENGINES.info
