"""What every format's reader gives: named columns, untyped if they are text, and where rows are."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

_BATCH_ROWS = 100_000
_BATCH_BYTES = 32_000_000


class BadValue(Exception):
    """The value at `row` is refused. The table reader adds the file, line and column."""

    def __init__(self, row: int, value: object, problem: str) -> None:
        super().__init__(f"{shown(value)} {problem}")
        self.row, self.value, self.problem = row, value, problem

    def at(self, row: int) -> "BadValue":
        return BadValue(row, self.value, self.problem)


class Source(ABC):
    file: Path
    schema: pa.Schema
    # The columns whose text has yet to be given a type.
    untyped: set[str]
    # The format, and then whatever a user may not expect of the reading.
    notes: list[str]

    @abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]:
        """All rows in order, as often as asked."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Such as "person.csv, line 7", for a row counted from 0."""

    @property
    def header_place(self) -> str:
        return str(self.file)


def batch_rows(bytes_per_row: float) -> int:
    return max(1, min(_BATCH_ROWS, int(_BATCH_BYTES / max(bytes_per_row, 1))))


def shown(value: object) -> str:
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else value[:59] + "…")
    return str(value)


def types_key(column: str, kind: str) -> str:
    """Advice that can be pasted into YAML."""
    is_plain = column.isidentifier() and column.lower() not in ("yes", "no", "on", "off", "null")
    return f"`types: {{{column if is_plain else json.dumps(column, ensure_ascii=False)}: {kind}}}`"
