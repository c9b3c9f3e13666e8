"""Work out a text file's separator, title and header from its first lines, or ask."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gatebench.config.graph import Dataset
from gatebench.core.errors import GatebenchError
from gatebench.graph.dataset.readers import columns

is_integer = re.compile(r"[+-]?[0-9]+").fullmatch
is_whole = re.compile(r"[+-]?[0-9]+(\.0+)?").fullmatch

COMMENT_MARKS = "#%"

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}
_MOST_TITLE_LINES = 20
# The mark, a label such as `Columns:`, an arrow, and a closing remark in brackets.
_AROUND_NAMES = re.compile(rf"^\s*[{COMMENT_MARKS}]+([\w ]+:\s)?|\s-+>(?=\s)|\s\([^()]*\)\s*$")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Comment:
    number: int
    text: str
    lines_above: int  # Not counting empty lines and other comments.


@dataclass(frozen=True)
class Layout:
    delimiter: str
    title_lines: int
    header: Sequence[str] | None
    width: int
    columns: tuple[int, int]
    header_comment: int = 0  # The header's line number, if it is commented out.

    @property
    def top_lines(self) -> int:
        """How many lines above the first edge are neither empty nor comments."""
        return self.title_lines + bool(self.header and not self.header_comment)


def parse(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def detect(lines: Sequence[str], comments: Sequence[Comment], dataset: Dataset) -> Layout:
    """`lines` are the first ones that are neither empty nor comments."""
    delimiter = dataset.delimiter or _detect_delimiter(lines, dataset)
    rows = _split(lines, delimiter)
    if found := _under_commented_header(rows, comments, delimiter, dataset):
        return found
    title_lines, has_header = _find_top(rows, dataset)
    header = rows[title_lines] if has_header else None
    width = len(header) if header else _usual_width(rows[title_lines:])
    if width < 2:
        raise GatebenchError(f"{_SEPARATORS[delimiter]} do not separate two ids; check `delimiter`")
    return Layout(delimiter, title_lines, header, width, columns.choose(header, width, dataset))


def _under_commented_header(
    rows: Rows, comments: Sequence[Comment], delimiter: str, dataset: Dataset
) -> Layout | None:
    """The layout, if a comment above the edges names the columns and no row does."""
    if dataset.header is not False and _header_position(rows, dataset) is not None:
        return None
    width = _usual_width(rows)
    top = 0 if dataset.header is False else _title_lines(rows)
    for comment in reversed([each for each in comments if each.lines_above <= top]):
        text = _AROUND_NAMES.sub("", comment.text).strip()
        separated = delimiter != " " and delimiter in text
        names = _split([text], delimiter)[0] if separated else re.findall(r"[^\s,;|]+", text)
        if width < 2 or any(map(is_whole, names)) or columns.is_prose(names):
            continue
        if len(names) == width and columns.recognise(names, dataset):
            ends = columns.choose(names, width, dataset)
            if _has_own_header(rows[top:], comment, ends, dataset):
                return None
            # Among text ids, a line without a header row below may be a broken edge.
            titles = top if comment.lines_above == top or _is_numeric(rows[top]) else 0
            return Layout(delimiter, titles, names, width, ends, comment.number)
        if dataset.source is None and columns.hints_at_other_ends(names, width, separated, dataset):
            raise GatebenchError(
                f"line {comment.number}, {comment.text.strip()[:60]!r}, may name the columns. "
                "Which hold an edge's ends? Give their positions from 1 in `source` and `target`."
            )
    return None


def _has_own_header(rows: Rows, comment: Comment, ends: tuple[int, int], dataset: Dataset) -> bool:
    """Below a commented header, `header: true` may mean the comment, and must not cost an edge."""
    if dataset.header is False or isinstance(dataset.source, str):
        return False
    pairs = [[cell for end in ends for cell in row[end : end + 1]] for row in rows]
    if any(map(is_whole, pairs[0])) or _recurs(pairs[0], pairs[1:]):
        return False
    if pairs[1:] and all(map(_is_numeric, pairs[1:])):
        return True
    raise GatebenchError(
        f"line {comment.number} names the columns. Is {', '.join(rows[0])[:80]!r} an edge? If so, "
        "set `header: false`; if it is the header, set `header: true` and "
        f"`skip_lines: {comment.number}`."
    )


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

    title_lines = _title_lines(rows)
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


def _title_lines(rows: Rows) -> int:
    width, most = _usual_width(rows), min(_MOST_TITLE_LINES, len(rows) - 1)
    return next((line for line in range(most) if not _is_title(rows, line, width)), most)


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
