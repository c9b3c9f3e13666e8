"""PostgreSQL."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from gatebench.queries.data.arrow import arrow_schema, batches_of
from gatebench.queries.data.schema import Column, Table
from gatebench.queries.engines.layout import identifier, secondary_indexes
from gatebench.queries.engines.on_postgres import OnPostgres
from gatebench.queries.engines.spelling import in_quotes, lists_as_text

# Small enough that the server parses one batch while the next is written out.
_BATCH_ROWS = 10_000

_TYPES = {
    "integer": "bigint",
    "float": "double precision",
    "text": "text",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
}

_PLAIN_NAME = re.compile(r"[^\W\d][\w$]*")


class Postgres(OnPostgres):
    loading = (
        "COPY, with names in lower case unless they need quotes; then primary keys, B-tree indexes "
        "on both ends of a relationship and `indexes`, VACUUM and ANALYZE"
    )

    def load(self, folder: Path) -> None:
        for table in self.tables:
            name = self._name(table.name)
            columns = ", ".join(f"{self._name(c.name)} {_type_of(c)}" for c in table.columns)
            batches = map(_with_array_literals, batches_of(table, folder, _BATCH_ROWS))
            with self.db.transaction():
                self.db.execute(f"CREATE TABLE {name} ({columns})")
                self.copy_batches(name, batches, freeze=True)
        # After every table, so that no index is given a name that a table needs.
        for table in self.tables:
            name = self._name(table.name)
            if table.key:
                self.db.execute(f"ALTER TABLE {name} ADD PRIMARY KEY ({self._name(table.key)})")
            for index in secondary_indexes(table):
                self.db.execute(f"CREATE INDEX ON {name} ({', '.join(map(self._name, index))})")
            self.db.execute(f"VACUUM ANALYZE {name}")

    def read_back(self, table: Table) -> Iterable[pa.RecordBatch]:
        for rows in self.fetch_batches(f"SELECT * FROM {self._name(table.name)}"):
            yield pa.record_batch(list(zip(*rows, strict=True)), schema=arrow_schema(table))

    def _name(self, name: str) -> str:
        """As the server reads it unquoted. A name that needs quotes keeps the file's spelling."""
        folded = name.encode().lower().decode()  # The server folds only ASCII.
        is_plain = _PLAIN_NAME.fullmatch(name) and folded not in self._reserved_words
        return identifier(folded if is_plain else name)

    @cached_property
    def _reserved_words(self) -> set[str]:
        listing = "SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')"
        return {word for (word,) in self.db.execute(listing)}


def _type_of(column: Column) -> str:
    element = _TYPES.get(column.kind) or f"numeric({column.precision}, {column.scale})"
    return element + "[]" * column.is_list


def _with_array_literals(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [
        lists_as_text(values, _element_texts, "{}") if pa.types.is_list(values.type) else values
        for values in batch.columns
    ]
    return pa.record_batch(columns, names=batch.schema.names)


def _element_texts(elements: pa.Array) -> pa.Array:
    return in_quotes(elements) if pa.types.is_string(elements.type) else elements.cast(pa.string())
