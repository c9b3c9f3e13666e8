"""A user's tables, from CSV or Parquet, as a snapshot."""

import csv
import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.agent.tasks.own_values import Cells, field_values, times
from gatebench.agent.tasks.task_file import TableEntry, composed
from gatebench.core.encoding import wrong_encoding
from gatebench.core.errors import GatebenchError, one_line, unknown
from gatebench.tables.snapshot import Snapshot, Table

logger = logging.getLogger(__name__)

MAX_CELLS = 20_000_000

_DELIMITERS = ",;\t| "
_TOP_LINES = 50

Numbered = tuple[int, list[str]]


def build(database: str, tables: Sequence[dict[str, Any]]) -> Snapshot:
    return Snapshot(database, [read_table(TableEntry(**table)) for table in tables])


def read_table(entry: TableEntry) -> Table:
    """Column names are put in lower case, so that they need no quotes in any engine."""
    file = Path(entry.file)
    try:
        is_parquet = file.suffix.lower() in (".parquet", ".pq")
        data = _parquet(file, entry) if is_parquet else _text(file, entry)
        if not data.num_rows:
            raise GatebenchError("it has no rows")
        if entry.time is False:
            if "time" in data.column_names:
                raise GatebenchError("it has a column `time`, so remove `time: false`")
            data = data.append_column("time", pa.arange(1, data.num_rows + 1))
        tags = [_plain(tag) for tag in entry.tags]
        table = Table.of(entry.name, data, time=_plain(entry.time or "time"), tags=tags)
    except GatebenchError as error:
        raise GatebenchError(f"{file}: {error}") from None
    columns = ", ".join(f"{column.name} {column.type}" for column in table.columns)
    logger.info("Read %s rows from %s: %s.", f"{data.num_rows:,}", file, columns)
    return table


def _plain(name: str) -> str:
    return composed(name).strip().lower()


def _check_columns(names: Sequence[str], entry: TableEntry) -> None:
    for wanted in (*_keys(entry), *map(_plain, entry.types)):
        if wanted not in names:
            raise GatebenchError(
                f"{unknown('column', wanted, names)} (`time` names the TIME column, or is `false`)"
            )


def _keys(entry: TableEntry) -> list[str]:
    return [_plain(name) for name in (entry.time, *entry.tags) if name]


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise GatebenchError(f"it is past the limit of {MAX_CELLS:,} cells")


def _parquet(file: Path, entry: TableEntry) -> pa.Table:
    try:
        stored = pq.ParquetFile(file)
        _check_size(stored.metadata.num_rows * stored.metadata.num_columns)
        data = stored.read([n for n in stored.schema_arrow.names if not n.startswith("__index")])
        data = data.rename_columns(list(map(_plain, data.column_names)))
        _check_columns(data.column_names, entry)
        columns = dict(zip(data.column_names, data.columns, strict=True))
        if len(columns) < data.num_columns:
            raise GatebenchError("two columns have the same name; letter case does not count")
        for name in (*_keys(entry)[: bool(entry.time)], *map(_plain, entry.types)):
            if not pa.types.is_temporal(columns[name].type):
                text = [cell or "" for cell in columns[name].cast(pa.string()).to_pylist()]
                columns[name] = _typed(Cells(name, text, range(1, len(text) + 1), "row"), entry)
    except (pa.ArrowException, OSError) as error:
        raise GatebenchError(f"it is not a readable Parquet file: {one_line(error)}") from None
    return pa.table(columns)


def _text(file: Path, entry: TableEntry) -> pa.Table:
    encoding = "utf-8-sig" if entry.encoding == "utf-8" else entry.encoding
    try:
        with file.open(encoding=encoding) as text:
            above, delimiter = _find_header(list(islice(text, _top_lines(entry))), entry)
            text.seek(0)
            rows = _rows(islice(text, above, None), delimiter, above)
            header = [_plain(cell) for cell in next(rows)[1]]
            lines, columns = _body(rows, header, entry)
    except UnicodeError as error:
        raise wrong_encoding(error) from None
    # A column with no name is a spreadsheet's margin, or the row numbers that pandas writes.
    named = [(name, cells) for name, cells in zip(header, columns, strict=True) if name]
    for name, cells in zip(header[1:], columns[1:], strict=True):
        if not name and any(cells):
            raise GatebenchError("a column has values but no name; name it in the header")
    arrays = [_typed(Cells(name, cells, lines, "line"), entry) for name, cells in named]
    return pa.Table.from_arrays(arrays, [name for name, _ in named])


def _top_lines(entry: TableEntry) -> int:
    return _TOP_LINES + (entry.skip_lines or 0)


def _find_header(top: Sequence[str], entry: TableEntry) -> tuple[int, str]:
    """How many lines are above the header, and what separates its names.

    The header is the first line that names the time and the tags, and is as wide as the rows.
    """
    found = []
    for delimiter in entry.delimiter or _DELIMITERS:
        rows = [(number, _split(line, delimiter)) for number, line in enumerate(top)]
        rows = [(number, row) for number, row in rows[entry.skip_lines :] if any(row)]
        rows = [(n, row) for n, row in rows if not row[0].startswith("#") or len(row) > 1]
        filled = sorted(sum(map(bool, row)) for _, row in rows) or [0]
        wide = [(n, row) for n, row in rows if sum(map(bool, row)) >= filled[len(filled) // 2]]
        headers = rows[:1] if entry.skip_lines is not None else wide
        for number, row in headers:
            rank = (
                set(_keys(entry)) <= set(row),
                len(row) > 1,
                delimiter != " ",
                -number,
                len(row),
            )
            found.append((rank, number, delimiter, row))
    if not found:
        raise GatebenchError("it has no header and no rows")
    _, number, delimiter, header = max(found)
    _check_columns([name for name in header if name], entry)
    return number, delimiter


def _split(line: str, delimiter: str) -> list[str]:
    """One line by itself, so that a stray quote in a title cannot swallow what follows."""
    cells = next(
        csv.reader([line.strip("\r\n")[:100_000]], delimiter=delimiter, skipinitialspace=True), []
    )
    return [_plain(cell) for cell in cells]


def _rows(lines: Iterator[str], delimiter: str, above: int) -> Iterator[Numbered]:
    reader = csv.reader(
        map(composed, lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield above + reader.line_num, cells
    except csv.Error as error:
        line = above + reader.line_num
        raise GatebenchError(f"line {line}: {error}. Check its quotes.") from None


def _body(
    rows: Iterator[Numbered], header: list[str], entry: TableEntry
) -> tuple[list[int], list[list[str]]]:
    lines: list[int] = []
    columns: list[list[str]] = [[] for _ in header]
    needed = max(position for position, name in enumerate(header, start=1) if name)
    for line, row in rows:
        if len(row) < needed and row[0].startswith("#"):
            continue
        if len(row) < needed or any(row[len(header) :]):
            raise GatebenchError(
                f"line {line} has {len(row)} columns where the header has {needed}. Quote a value "
                "that contains the separator, or set `delimiter` or `skip_lines`."
            )
        if row[0].lower() == header[0] and list(map(_plain, row)) == header:
            raise GatebenchError(f"line {line} repeats the header; remove it")
        lines.append(line)
        _check_size(len(lines) * len(header))
        for position, column in enumerate(columns):
            column.append(row[position] if position < len(row) else "")
    return lines, columns


def _typed(cells: Cells, entry: TableEntry) -> pa.Array:
    if entry.time and cells.column == _plain(entry.time):
        return times(cells, entry)
    declared = {_plain(name): kind for name, kind in entry.types.items()}
    return field_values(
        cells, "STRING" if cells.column in _keys(entry) else declared.get(cells.column), entry
    )
