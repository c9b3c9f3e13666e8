"""Edge lists in text: CSV, TSV, SNAP, Graphalytics and LDBC SNB, plain or gzip."""

import csv
import gzip
import re
import zlib
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from gatebench.config.graph import MAX_EDGES, MAX_NODES, Dataset
from gatebench.core.encoding import wrong_encoding
from gatebench.core.errors import GatebenchError
from gatebench.graph.dataset.readers import comments, layout
from gatebench.graph.dataset.readers.edge_list import MAX_ID_LENGTH, EdgeList

MAX_LINE_LENGTH = 1_000_000

_SAMPLE_LINES = 1000
_BLANK = ' \t\r\n,;|"'
_is_rounded = re.compile(r"[0-9]([.,][0-9]+)?[Ee]\+[0-9]+").fullmatch


class _Lines:
    """The lines that hold content. It knows the number of the last one, for messages."""

    def __init__(
        self,
        file: Path,
        dataset: Dataset,
        on_comment: Callable[[layout.Comment], None] | None = None,
    ) -> None:
        self._file = file
        self._dataset = dataset
        self.number = 0
        self.comments = 0
        self._on_comment = on_comment

    def __iter__(self) -> Iterator[str]:
        opener = gzip.open if self._file.suffix.lower() == ".gz" else open
        encoding = self._dataset.encoding
        marks = () if self._dataset.comments is False else tuple(layout.COMMENT_MARKS)
        given = 0
        with opener(self._file, "rt", encoding=encoding) as text:
            while line := text.readline(MAX_LINE_LENGTH):
                self.number += 1
                if len(line) == MAX_LINE_LENGTH:
                    raise GatebenchError(f"line {self.number} has over a million characters")
                line = line.removeprefix("\ufeff")
                if not line.lstrip(_BLANK) or self.number <= self._dataset.skip_lines:
                    continue
                if not line.lstrip().startswith(marks):
                    given += 1
                    yield line
                    continue
                self.comments += 1
                if self._on_comment:
                    self._on_comment(layout.Comment(self.number, line, given))


def read_edges(file: Path, dataset: Dataset) -> EdgeList:
    _check_format(file, dataset)
    found = _detect(file, dataset)
    watch = comments.EdgeWatch(found)
    lines = _Lines(file, dataset, watch.see if dataset.comments is None else None)
    with _explained(lines):
        edges = _collect(lines, found)
    if not dataset.mixed_ids:
        edges = _as_before_export(edges)
    numeric = sum(1 for name in edges.names if layout.is_integer(name))
    if numeric < len(edges.names):
        watch.ids_are_words()
    if not dataset.mixed_ids and len(edges.names) * 0.8 <= numeric < len(edges.names):
        odd = next(name for name in edges.names if not layout.is_integer(name))
        raise GatebenchError(
            f"most ids are whole numbers, but {odd!r} is not. Remove its row if it is a total or a "
            "missing value; if it is an id, set `mixed_ids: true`."
        )
    return edges


def read_vertices(file: Path, dataset: Dataset) -> list[str]:
    on_comment = comments.refuse_vertex if dataset.comments is None else None
    lines = _Lines(file, dataset.model_copy(update={"skip_lines": 0}), on_comment)
    with _explained(lines):
        return [line.split()[0] for line in lines]


def _top(file: Path, dataset: Dataset, count: int) -> tuple[list[str], list[layout.Comment], int]:
    """The first lines with content, the comments among them, and the last line's number."""
    seen: list[layout.Comment] = []

    def keep(comment: layout.Comment) -> None:
        if len(seen) < _SAMPLE_LINES:
            seen.append(comment)

    lines = _Lines(file, dataset, keep)
    with _explained(lines):
        return list(islice(lines, count)), seen, lines.number


def _check_format(file: Path, dataset: Dataset) -> None:
    whole = dataset.model_copy(update={"skip_lines": 0, "comments": True})
    _, banner, first_line = _top(file, whole, 1)
    comments.refuse_matrix_market(file, banner, first_line, dataset)


def _detect(file: Path, dataset: Dataset) -> layout.Layout:
    sample, seen, _ = _top(file, dataset, _SAMPLE_LINES)
    if not sample:
        raise GatebenchError("it holds no edges. If ids start with # or %, set `comments: false`.")
    return layout.detect(sample, seen, dataset)


def _collect(lines: _Lines, found: layout.Layout) -> EdgeList:
    source_column, target_column = found.columns
    header_ends = found.header and (found.header[source_column], found.header[target_column])
    needed = max(found.columns) + 1
    numbers: dict[str, int] = {}
    ends = array("i")

    def number(name: str) -> int:
        if len(name) > MAX_ID_LENGTH or "\n" in name or "\0" in name:
            raise GatebenchError(
                f"line {lines.number}: the id {name[:40]!r} has a line break, a NUL or over "
                f"{MAX_ID_LENGTH} characters. Check its quotes, and `encoding`."
            )
        if len(numbers) == MAX_NODES:
            raise GatebenchError(f"it is past the limit of {MAX_NODES:,} nodes")
        return numbers.setdefault(name, len(numbers))

    body = islice(lines, found.top_lines, None)
    rows = layout.parse(body, found.delimiter)
    for row in islice(rows, MAX_EDGES):
        if len(row) < needed or (len(row) > found.width and "".join(row[found.width :]).strip()):
            raise GatebenchError(
                f"line {lines.number} has {len(row)} columns where others have {found.width}. "
                "Quote an id that contains the separator."
            )
        source, target = row[source_column].strip(), row[target_column].strip()
        if not (source and target):
            raise GatebenchError(f"line {lines.number} lacks a source or a target")
        if (source, target) == header_ends:
            raise GatebenchError(f"line {lines.number} repeats the header; remove it")
        for name in (source, target):
            ends.append(numbers[name] if name in numbers else number(name))
    if next(rows, None) is not None:
        raise GatebenchError(f"it is past the limit of {MAX_EDGES:,} edges")
    pairs = np.frombuffer(ends, dtype=np.intc).reshape(-1, 2)
    names = found.header and [found.header[column] for column in found.columns]
    return EdgeList(
        list(numbers), pairs[:, 0], pairs[:, 1], names, found.title_lines, lines.comments
    )


def _as_before_export(edges: EdgeList) -> EdgeList:
    """Data frames write 12 as 12.0, which can be undone. Spreadsheets round long ids."""
    if rounded := next(filter(_is_rounded, edges.names), None):
        raise GatebenchError(
            f"the id {rounded!r} looks rounded by a spreadsheet, which merges nodes. Export the "
            "column as text; if it is an id, set `mixed_ids: true`."
        )
    if not (any("." in name for name in edges.names) and all(map(layout.is_whole, edges.names))):
        return edges
    names, number = np.unique([n.partition(".")[0] for n in edges.names], return_inverse=True)
    return replace(edges, names=names.tolist(), src=number[edges.src], dst=number[edges.dst])


@contextmanager
def _explained(lines: _Lines) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise wrong_encoding(error) from None
    except csv.Error as error:
        raise GatebenchError(f"line {lines.number}: {error}. Check its quotes.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GatebenchError(f"it is not a whole gzip file: {error}") from None
