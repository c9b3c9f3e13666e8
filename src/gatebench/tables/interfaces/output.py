"""Rows as text, batch by batch. In each format, NULL differs from every string."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain
from typing import Literal

from gatebench.tables.backends.session import Row, Rows

Format = Literal["table", "csv", "ndjson"]
FORMATS: tuple[Format, ...] = ("table", "csv", "ndjson")

FORMAT_HELP: dict[Format, str] = {
    "csv": 'CSV with a header; NULL is an empty cell, and the empty string is ""',
    "table": "a text table; NULL is NULL, and a string that could be misread is in JSON quotes",
    "ndjson": "one JSON object a row",
}

_NEEDS_CSV_QUOTES = re.compile(r'[",\r\n]|\A\Z').search
_NEEDS_TABLE_QUOTES = re.compile(r'\||\A(?:NULL)?\Z|\A[" ]| \Z').search


def render(rows: Rows, output: Format) -> Iterator[str]:
    return {"table": _table, "csv": _csv, "ndjson": _ndjson}[output](rows)


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple | dict):
        return _json(value)
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def _csv_cell(value: object) -> str:
    if type(value) is float or type(value) is int:
        return repr(value)
    if value is None:
        return ""
    text = _plain(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_CSV_QUOTES(text) else text


def _csv(rows: Rows) -> Iterator[str]:
    for batch in chain([[rows.names]], rows.batches):
        yield "".join([",".join(map(_csv_cell, row)) + "\n" for row in batch])


def _json(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_json, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(str(k))}:{_json(v)}" for k, v in value.items()) + "}"
    if value is None:
        return "null"
    if isinstance(value, int | float | Decimal) and math.isfinite(value):
        return _plain(value)
    return json.dumps(str(value), ensure_ascii=False)


def _ndjson(rows: Rows) -> Iterator[str]:
    keys = [f"{_json(name)}:" for name in _distinct(rows.names)]
    for batch in rows.batches:
        yield "".join(
            "{" + ",".join([key + _json(v) for key, v in zip(keys, row, strict=True)]) + "}\n"
            for row in batch
        )


def _distinct(names: Sequence[str]) -> Iterator[str]:
    """SQL may repeat a column's name, and a JSON reader would keep only one of the two."""
    uses: Counter[str] = Counter()
    for name in names:
        uses[name] += 1
        yield name if uses[name] == 1 else f"{name}:{uses[name]}"


def _table_cell(value: object) -> str:
    if value is None:
        return "NULL"
    text = _plain(value)
    if _NEEDS_TABLE_QUOTES(text) or not text.isprintable():
        return json.dumps(text, ensure_ascii=not text.isprintable()).replace("|", "\\u007c")
    return text


def _table(rows: Rows) -> Iterator[str]:
    """The first batch sets the widths, so that nothing more is held back."""

    def lines(batch: Sequence[Row]) -> str:
        padded = (map(str.ljust, map(_table_cell, row), widths) for row in batch)
        return "".join(f"| {' | '.join(cells)} |\n" for cells in padded)

    batches = iter(rows.batches)
    first = next(batches, [])
    widths = [max(len(_table_cell(v)) for v in c) for c in zip(rows.names, *first, strict=True)]
    rule = "+" + "+".join("-" * (width + 2) for width in widths) + "+\n"
    yield rule + lines([rows.names]) + rule + lines(first)
    yield from map(lines, batches)
    yield rule
