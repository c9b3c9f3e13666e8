"""What the scenario generators share."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

import pyarrow as pa

from gatebench.tables.snapshot import Table

Row = dict[str, Any]

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
SAMPLE_MS = 5 * MINUTE_MS
_YEAR_START_MS = 1_767_225_600_000


def some_midnight(random: Random) -> int:
    """In 2026, UTC."""
    return _YEAR_START_MS + random.randrange(10, 350) * 24 * HOUR_MS


def shuffled_ids(random: Random, prefix: str, count: int) -> list[str]:
    return random.sample([f"{prefix}{number:02}" for number in range(1, count + 1)], count)


def reading(random: Random, low: float, high: float) -> float:
    return round(random.uniform(low, high), 2)


def uploaded_again(row: Row) -> Row:
    """`upload_id` is a tag, because IoTDB keeps only one row for a time and its tags."""
    return row | {"upload_id": "u2"}


def table(name: str, rows: Iterable[Row], tags: Sequence[str]) -> Table:
    ordered = sorted(rows, key=lambda row: [row[column] for column in ("time", *tags)])
    return Table.of(name, pa.Table.from_pylist(ordered), tags=tags)
