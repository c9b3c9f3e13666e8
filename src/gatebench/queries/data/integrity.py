"""Keys are present and distinct, and both ends of a relationship are keys."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gatebench.core.errors import GatebenchError
from gatebench.files.scratch import scratch_database
from gatebench.files.source import shown
from gatebench.queries.data.schema import Table

_REPEATED = """
    SELECT count(*), min(cell) FROM (SELECT cell FROM own GROUP BY cell HAVING count(*) > 1)
"""
_DANGLING = "SELECT count(*), min(cell) FROM own ANTI JOIN keys USING (cell)"


def check_keys_and_ends(
    table: Table, others: Mapping[str, Table], folder: Path, place: Callable[[int], str]
) -> None:
    ends = [end for end in (table.source, table.target) if end]
    for name in filter(None, [table.key, *(end.column for end in ends)]):
        for row in _rows_with(None, _column(table, name, folder)):
            role = "key" if name == table.key else "end of a relationship"
            raise GatebenchError(
                f"{place(row)}, column {name}: the {role} is null. Fill it in, or remove the row."
            )
    if table.key:
        count, value = _offenders(_REPEATED, own=_column(table, table.key, folder))
        if count:
            rows = _rows_with(value, _column(table, table.key, folder))
            first, second = next(rows), next(rows)
            raise GatebenchError(
                f"{place(second)}, column {table.key}: the key {shown(value)} is a duplicate of "
                f"{place(first)} (repeated keys: {count:,}). Give each row its own key, or list "
                "the column under `indexes` instead."
            )
    for end in ends:
        other = others[end.table]
        keys = _column(other, other.key or "", folder)
        count, value = _offenders(_DANGLING, own=_column(table, end.column, folder), keys=keys)
        if count:
            row = next(_rows_with(value, _column(table, end.column, folder)))
            raise GatebenchError(
                f"{place(row)}, column {end.column}: {shown(value)} is no {other.key} of "
                f"{other.name} in {other.file} (dangling rows: {count:,}). Add it there, or "
                "remove the row."
            )


def _column(table: Table, name: str, folder: Path) -> pa.RecordBatchReader:
    """Under the name `cell`, so that no name of the user's enters a statement."""
    stored = pq.read_schema(table.parquet(folder)).field(name)
    schema = pa.schema([stored.with_name("cell")])

    def batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(table.parquet(folder), pre_buffer=False) as file:
            for batch in file.iter_batches(columns=[name]):
                yield pa.record_batch([batch[name]], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _offenders(statement: str, **columns: pa.RecordBatchReader) -> tuple[int, object]:
    with scratch_database() as database:
        for name, column in columns.items():
            database.register(name, column)
        ((count, value),) = database.execute(statement).fetchall()
    return count, value


def _rows_with(value: object, column: pa.RecordBatchReader) -> Iterator[int]:
    done = 0
    for batch in column:
        found = batch[0].is_null() if value is None else pc.equal(batch[0], value)
        yield from (done + row for row in pc.indices_nonzero(found).to_pylist())
        done += len(batch)
