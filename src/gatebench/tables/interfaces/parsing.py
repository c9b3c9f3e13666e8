"""An arm's output, read back into rows."""

import json
import math
import re
from itertools import pairwise
from typing import Any, NamedTuple

from gatebench.tables.backends.dialect import Value
from gatebench.tables.interfaces.output import Format
from gatebench.tables.schema import DataType

_CSV_CELL = re.compile(r'(?:"((?:[^"]|"")*+)"|([^",\r\n]*))(,|\r?\n)')
_BOOLEANS = {"true": True, "t": True, "false": False, "f": False}


class Output(NamedTuple):
    """Cells of `csv` and `table` are strings or None, which `typed` converts."""

    names: list[str]
    rows: list[list[Any]]


def read_output(text: str, output: Format, null: str | None = None) -> Output:
    """`null` is how an external program prints NULL. Raises ValueError on malformed text."""
    if output == "ndjson":
        found = _ndjson(text)
    elif output == "csv":
        found = _csv(text, null or "")
    else:
        found = _table(text, "NULL" if null is None else null)
    if any(len(row) != len(found.names) for row in found.rows):
        raise ValueError("its rows differ in length")
    return found


def typed(cell: object, kind: DataType) -> Value:
    """Raises ValueError if the cell holds no value of that type."""
    if cell is None:
        return None
    text = cell if isinstance(cell, str) else json.dumps(cell)
    if kind == "STRING":
        return text
    if kind == "BOOLEAN":
        if text.lower() not in _BOOLEANS:
            raise ValueError(f"{text!r} is not a boolean")
        return _BOOLEANS[text.lower()]
    if kind == "DOUBLE":
        return float(text)
    whole, _, fraction = text.partition(".")
    if fraction.strip("0") or not math.isfinite(float(text)):
        raise ValueError(f"{text!r} is not an integer")
    return int(whole)


def _ndjson(text: str) -> Output:
    records = [json.loads(line) for line in text.split("\n") if line.strip()]
    if not all(isinstance(r, dict) and r.keys() == records[0].keys() for r in records):
        raise ValueError("its lines are not JSON objects with the same keys")
    names = list(records[0]) if records else []
    return Output(names, [[record[name] for name in names] for record in records])


def _csv(text: str, null: str) -> Output:
    # Before 3.12, Python's reader cannot tell "" from NULL, and pyarrow's is too slow to import
    # for `tee`.
    text = text if text.endswith("\n") else text + "\n"
    lines: list[list[Any]] = []
    line: list[str | None] = []
    position = 0
    while position < len(text):
        if (cell := _CSV_CELL.match(text, position)) is None:
            raise ValueError(f"row {len(lines) + 1} has a stray quote")
        quoted, bare, ending = cell.groups()
        line.append(quoted.replace('""', '"') if bare is None else None if bare == null else bare)
        if ending != ",":
            lines.append(line)
            line = []
        position = cell.end()
    return Output([name or "" for name in lines[0]], lines[1:])


def _table(text: str, null: str) -> Output:
    def cell(padded: str) -> str | None:
        bare = padded.strip(" ")
        return None if bare == null else json.loads(bare) if bare.startswith('"') else bare

    found: list[list[str | None]] = []
    for above, line in pairwise(["", *text.split("\n")]):
        if line.startswith("|"):
            cells = [cell(padded) for padded in line.split("|")[1:-1]]
            # A client may begin each page of rows with the header again.
            if not (len(found) > 1 and above.startswith("+") and cells == found[0]):
                found.append(cells)
    if not found:
        raise ValueError("it has no line that starts with |")
    names, *rows = found
    return Output([name or "" for name in names], rows)
