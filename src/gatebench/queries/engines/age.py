"""Apache AGE: Cypher inside PostgreSQL."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
from psycopg import sql

from gatebench.config.base import Settings
from gatebench.core.errors import GatebenchError, unknown
from gatebench.engines.age import AgeAdapter, cypher_within
from gatebench.engines.tokens import tokens_of
from gatebench.queries.data.arrow import batches_of
from gatebench.queries.data.schema import Table
from gatebench.queries.engines.age_statements import in_sql, is_sql
from gatebench.queries.engines.agtype import Agtype, AgtypeLoader, from_agtype, to_agtype
from gatebench.queries.engines.base import Parameters
from gatebench.queries.engines.layout import (
    ends_of,
    identifier,
    key_at,
    properties_of,
    property_indexes,
)
from gatebench.queries.engines.on_postgres import OnPostgres, numbered
from gatebench.queries.engines.spelling import restored
from gatebench.queries.engines.statements import used_parameters
from gatebench.servers import postgres

# In a database that gatebench made.
GRAPH = "workload"

_BATCH_ROWS = 10_000


class Age(AgeAdapter, OnPostgres):
    language = "cypher"
    loading = (
        "COPY into the label tables; B-tree indexes on ids, both ends of an edge, keys and "
        "`indexes`; VACUUM and ANALYZE. Dates and timestamps are ISO text, and decimals numeric"
    )
    # So that `(a {id: $x})` is planned as `a.id = $x`, and uses the same index.
    session_settings = {"age.enable_containment": False}

    @property
    def floor(self) -> str:  # type: ignore[override]
        return self.statement("RETURN 1")

    @cached_property
    def graph(self) -> str:
        if not self.site.is_users_own:
            return GRAPH
        with postgres.connect(self.site.endpoint) as db:
            if db.execute("SELECT to_regtype('ag_catalog.agtype')").fetchone() == (None,):
                raise GatebenchError(f"the database {db.info.dbname} has no extension age")
            graphs = [str(name) for (name,) in db.execute("SELECT name FROM ag_catalog.ag_graph")]
        wanted = self.site.fixture.graph
        if not graphs:
            raise GatebenchError("this database has no graph; name another in `connection`")
        if wanted is None and len(graphs) > 1:
            raise GatebenchError(f"set `graph` in the workload to one of {', '.join(graphs)}")
        if wanted is not None and wanted not in graphs:
            raise GatebenchError(unknown("graph", wanted, graphs))
        return wanted or graphs[0]

    def connect(self, timeout_s: float) -> None:
        super().connect(timeout_s)
        self._set({"search_path": f"ag_catalog, {self.value('SHOW search_path') or 'public'}"})
        self._meet_agtype()

    def load(self, folder: Path) -> None:
        with self.db.transaction():
            self.db.execute("CREATE EXTENSION age")
            self._meet_agtype()
            self.db.execute("SELECT create_graph($1)", [GRAPH])
            for table in self.tables:
                self._load_table(table, folder)
        self.db.execute("VACUUM ANALYZE")

    def read_back(self, table: Table) -> Iterable[pa.RecordBatch]:
        # From the label tables, because a MATCH would hide an edge that lacks a node.
        values, joins = ["x.properties"], ""
        for side, end in zip(("start", "end"), ends_of(table), strict=False):
            values.append(self._property(key_at(end, self.site.fixture), f"{side}s.properties"))
            joins += f" LEFT JOIN {_relation(end.table)} {side}s ON {side}s.id = x.{side}_id"
        texts = ", ".join(f"agtype_out({value})::text" for value in values)
        select = f"SELECT {texts} FROM {_relation(table.name)} x{joins}"
        return restored(table, _rows(table, self.fetch_batches(select)))

    def statement(self, text: str) -> str:
        return text if is_sql(text) else in_sql(text, self.graph)

    def plain(self, value: Any) -> Any:
        return from_agtype(value.decode()) if isinstance(value, Agtype) else super().plain(value)

    def _tuning(self) -> Settings:
        """The user's own indexes may be the kind that containment needs."""
        return {} if self.site.is_users_own else self.session_settings

    def _expected_settings(self) -> Settings:
        expected = super()._expected_settings()
        if "search_path" in expected:
            expected["search_path"] = f"ag_catalog, {expected['search_path'] or 'public'}"
        return expected

    def _meet_agtype(self) -> None:
        if oid := self._load_library():
            self.db.adapters.register_loader(oid, AgtypeLoader)

    def _numbered(self, statement: str, parameters: Parameters) -> tuple[str, list[Any]]:
        if not any(token.text == "$1" for token in tokens_of(statement, "sql")):
            return numbered(statement, parameters)
        used = used_parameters("\n".join(cypher_within(statement)), "cypher", parameters)
        return numbered(statement, parameters, reserved=[to_agtype(used)])

    def _load_table(self, table: Table, folder: Path) -> None:
        relation = _relation(table.name)
        kind = "vlabel" if table.is_label else "elabel"
        self.db.execute(f"SELECT create_{kind}($1, $2)", [GRAPH, table.name])
        batches = (_as_agtype(table, batch) for batch in batches_of(table, folder, _BATCH_ROWS))
        if table.is_label:
            self.copy_batches(f"{relation} (properties)", batches)
        else:
            self._load_edges(table, batches)
            self._index_once(relation, "start_id")
            self._index_once(relation, "end_id")
        self._index_once(relation, "id", unique=True)
        keys = [(table.key,)] if table.is_label and table.key else []
        for index in [*keys, *property_indexes(table)]:
            self.db.execute(f"CREATE INDEX ON {relation} ({', '.join(map(self._property, index))})")

    def _load_edges(self, table: Table, batches: Iterable[pa.RecordBatch]) -> None:
        """An edge holds its nodes' ids, which the server finds by their keys."""
        self.db.execute("CREATE TEMP TABLE staged (properties agtype, a agtype, b agtype)")
        self.copy_batches("staged", batches)
        self.db.execute("ANALYZE staged")
        joins = " ".join(
            f"JOIN {_relation(end.table)} {node} ON staged.{node} = "
            + self._property(key_at(end, self.site.fixture), f"{node}.properties")
            for node, end in zip("ab", ends_of(table), strict=True)
        )
        self.db.execute(
            f"INSERT INTO {_relation(table.name)} (start_id, end_id, properties) "
            f"SELECT a.id, b.id, staged.properties FROM staged {joins}"
        )
        self.db.execute("DROP TABLE staged")

    def _property(self, name: str, of: str = "properties") -> str:
        """As AGE's planner spells it, which an index must match."""
        key = sql.Literal(to_agtype(name)).as_string(self.db)
        return f"agtype_access_operator({of}, {key}::agtype)"


def _relation(label: str) -> str:
    return f"{GRAPH}.{identifier(label)}"


def _as_agtype(table: Table, batch: pa.RecordBatch) -> pa.RecordBatch:
    """The properties, and then the key at each end. A null is no property."""
    rows, names = batch.to_pylist(), [column.name for column in properties_of(table)]
    columns = [[to_agtype({n: row[n] for n in names if row[n] is not None}) for row in rows]]
    columns += [[to_agtype(row[end.column]) for row in rows] for end in ends_of(table)]
    return pa.record_batch(columns, names=["properties", "a", "b"][: len(columns)])


def _rows(table: Table, batches: Iterable[list[tuple[Any, ...]]]) -> Iterator[list[Any]]:
    ends = [end.column for end in ends_of(table)]
    for batch in batches:
        for properties, *keys in batch:
            row = from_agtype(properties)
            row.update(zip(ends, (from_agtype(key or "null") for key in keys), strict=True))
            yield [row.get(column.name) for column in table.columns]
