"""A table's rows as Arrow, in the one form that is loaded, read back and hashed."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.files.values import ARROW_TYPES
from gatebench.queries.data.schema import Column, Table

BATCH_ROWS = 100_000


def arrow_type(column: Column) -> pa.DataType:
    is_decimal = column.kind == "decimal"
    element = (
        pa.decimal128(column.precision, column.scale) if is_decimal else ARROW_TYPES[column.kind]
    )
    return pa.list_(element) if column.is_list else element


def arrow_schema(table: Table) -> pa.Schema:
    return pa.schema([(column.name, arrow_type(column)) for column in table.columns])


def batches_of(table: Table, folder: Path, rows: int = BATCH_ROWS) -> Iterator[pa.RecordBatch]:
    """The fixture's rows, never all in memory at once."""
    with pq.ParquetFile(table.parquet(folder), pre_buffer=False) as file:
        for batch in file.iter_batches(rows):
            yield batch.cast(arrow_schema(table))
