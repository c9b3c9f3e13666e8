"""Work out a text file's separator, title and header from its first lines, or ask."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gatebench.config.graph import Dataset
from gatebench.core.errors import GatebenchError
from gatebench.graph.readers import columns

is_integer = re.compile(r"[+-]?[0-9]+").fullmatch
is_whole = re.compile(r"[+-]?[0-9]+(\.0+)?").fullmatch

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}
_MOST_TITLE_LINES = 20

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    title_lines: int
    header: Sequence[str] | None
    width: int
    columns: tuple[int, int]


def parse(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def detect(lines: Sequence[str], dataset: Dataset) -> Layout:
    """`lines` are the first ones that are neither empty nor comments."""
    delimiter = dataset.delimiter or _detect_delimiter(lines, dataset)
    rows = _split(lines, delimiter)
    title_lines, has_header = _find_top(rows, dataset)
    header = rows[title_lines] if has_header else None
    width = len(header) if header else _usual_width(rows[title_lines:])
    if width < 2:
        raise GatebenchError(f"{_SEPARATORS[delimiter]} do not separate two ids; check `delimiter`")
    return Layout(delimiter, title_lines, header, width, columns.choose(header, width, dataset))


def _split(lines: Sequence[str], delimiter: str) -> Rows:
    """Line by line, so that a stray quote in a title cannot swallow what follows."""
    rows = (next(parse([line], delimiter, strict=False), []) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def _detect_delimiter(lines: Sequence[str], dataset: Dataset) -> str:
    splits = {delimiter: _split(lines, delimiter) for delimiter in _SEPARATORS}
    fitting = [delimiter for delimiter, rows in splits.items() if _usual_width(rows) >= 2]
    if not fitting:
        raise GatebenchError(
            f"a line such as {lines[-1].strip()[:60]!r} does not hold two ids separated by a "
            "comma, semicolon, tab, pipe or space"
        )
    named = [d for d in fitting if _header_position(splits[d], dataset) is not None]
    numeric = [d for d in fitting if _is_numeric(splits[d][-1])]
    candidates = named or numeric or fitting
    candidates = [delimiter for delimiter in candidates if delimiter != " "] or candidates
    if len(candidates) > 1:
        options = " or ".join(_SEPARATORS[delimiter] for delimiter in candidates)
        raise GatebenchError(f"the columns could be separated by {options}; set `delimiter`")
    return candidates[0]


def _find_top(rows: Rows, dataset: Dataset) -> tuple[int, bool]:
    """How many title lines there are, and whether a header follows them."""
    if dataset.header is False:
        return 0, False
    if (position := _header_position(rows, dataset)) is not None:
        if any(_is_numeric(row) or _recurs(row, rows[position + 1 :]) for row in rows[:position]):
            raise GatebenchError(
                "there are edges above the header. Remove the header, or if those lines are a "
                "title, set `skip_lines`."
            )
        return position, True

    width = _usual_width(rows)
    title_lines = 0
    while title_lines < min(_MOST_TITLE_LINES, len(rows) - 1) and _is_title(
        rows, title_lines, width
    ):
        title_lines += 1
    first, body = rows[title_lines], rows[title_lines + 1 :]
    if dataset.header or isinstance(dataset.source, str):
        return title_lines, True
    if body and not any(map(is_whole, first)) and all(_is_numeric(r, dataset) for r in body):
        return title_lines, True
    if _is_numeric(first, dataset):
        return title_lines, False
    if _recurs(first, body):
        return 0, False  # Among text ids, a line without a header below may be a broken edge.
    raise GatebenchError(
        f"is {', '.join(first)[:80]!r} a header or an edge? Set `header: true` or `header: false`; "
        "`skip_lines` skips a title."
    )


def _is_title(rows: Rows, position: int, width: int) -> bool:
    filled = [cell for cell in rows[position] if cell]
    if not filled or is_whole(filled[0]):
        return False
    return len(filled) < 2 or len(filled) > width or len(rows[position]) < width


def _header_position(rows: Rows, dataset: Dataset) -> int | None:
    widest = max(map(len, rows[len(rows) // 2 :]))
    for position, row in enumerate(rows[: _MOST_TITLE_LINES + 1]):
        # A title such as "Flights from A to B" has the words, but more of them than columns.
        if len(row) <= widest + 1 and columns.recognise(row, dataset):
            return position
    return None


def _usual_width(rows: Rows) -> int:
    """Among equally common widths, that of the later rows: the first may be a title."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _is_numeric(row: Sequence[str], dataset: Dataset | None = None) -> bool:
    ends = row[:2]
    if dataset and isinstance(dataset.source, int) and isinstance(dataset.target, int):
        ends = [
            *row[dataset.source - 1 : dataset.source],
            *row[dataset.target - 1 : dataset.target],
        ]
    return len(ends) == 2 and all(map(is_whole, ends))


def _recurs(row: Sequence[str], body: Rows) -> bool:
    """A column's name does not turn up among the ids. A node's id usually does."""
    ids = {cell for other in body if other != row for cell in other[:2] if cell}
    return len(row) >= 2 and all(row[:2]) and not ids.isdisjoint(row[:2])
