"""A CSV or TSV file as columns of text.

DuckDB parses the rows, strictly. Its detection is not used: it takes a file with one ragged row
for a single column, and drops leading rows that do not fit.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from gatebench.core.encoding import wrong_encoding
from gatebench.core.errors import GatebenchError, one_line
from gatebench.files.options import TableOptions
from gatebench.files.scratch import scratch_database
from gatebench.files.shapes import looks_like_a_value
from gatebench.files.source import Source, batch_rows, shown

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_SAMPLE_ROWS = 50
_MAX_ROW_BYTES = 2_000_000
_READ = """
    FROM read_csv($file, columns = $columns, delim = $delimiter, quote = $quote, escape = $escape,
        auto_detect = false, header = true, strict_mode = true, allow_quoted_nulls = false,
        hive_partitioning = false, max_line_size = $longest)
"""


class Delimited(Source):
    def __init__(self, file: Path, options: TableOptions, scratch: Path) -> None:
        self.file, self._options, self._body = file, options, scratch / "rows.csv"
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_ROW_BYTES))
        self.delimiter = options.delimiter or self._find_delimiter()
        self.notes = [f"CSV with {_DELIMITERS.get(self.delimiter, repr(self.delimiter))}"]
        sample = self._sample(self.delimiter)
        if not sample:
            raise GatebenchError(f"{file} is empty. A table needs at least a header.")
        self._first_line, last_line, first = sample[0]
        self._has_header = options.header is not False
        self._skipped = last_line if self._has_header else self._first_line - 1
        self._check_first_row(first)
        given = [cell.strip() if self._has_header else "" for cell in first]
        given = options.columns or given
        names = [name or f"column{position}" for position, name in enumerate(given, 1)]
        self.schema = pa.schema([(name, pa.string()) for name in names])
        self.untyped = set(names)
        self.unnamed = [n for n, own in zip(names, given, strict=True) if not own]
        self._is_padded = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
        if self._is_padded:
            self.notes.append("spaces around cells are dropped")
        self._batch_rows = batch_rows(sum(len("".join(c)) for *_, c in sample) / len(sample))
        self._copy_rows(last_line)

    def batches(self) -> Iterator[pa.RecordBatch]:
        arguments = {
            "file": str(self._body),
            "columns": {f"c{position}": "VARCHAR" for position in range(len(self.schema))},
            "delimiter": self.delimiter,
            "quote": self._options.quote,
            "escape": self._options.escape or self._options.quote,
            "longest": _MAX_ROW_BYTES,
        }
        with scratch_database() as database:
            try:
                rows = database.sql(_READ, params=arguments)
                for batch in rows.to_arrow_reader(self._batch_rows):
                    cells = map(_unpadded, batch.columns) if self._is_padded else batch.columns
                    yield pa.record_batch(list(cells), schema=self.schema)
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                raise self._fault(error) from None

    def place(self, row: int) -> str:
        # In a single column, an empty line is a null.
        lines = (
            line
            for line, _, cells in self._records(self.delimiter)
            if line > self._skipped and (cells or len(self.schema) == 1)
        )
        line = next(islice(lines, row, None), None)
        return f"{self.file}, line {line}" if line else f"{self.file}, row {row + 1}"

    @property
    def header_place(self) -> str:
        return f"{self.file}, line {self._first_line}"

    def _copy_rows(self, end_of_first_row: int) -> None:
        """As plain UTF-8: DuckDB would download an extension for most other forms."""
        with self._lines() as lines:
            line = next(islice(lines, end_of_first_row - 1, None))
        ending = line[len(line.rstrip("\r\n")) :] or "\n"
        with self._lines() as lines, self._body.open("w", encoding="utf-8", newline="") as body:
            # DuckDB takes the first line break for the file's kind, even one inside a cell, and
            # loses rows if it is told of CRLF through `new_line`. So a plain header shows it.
            body.write(self.delimiter.join("c" * len(self.schema)) + ending)
            body.writelines(islice(lines, self._skipped, None))

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        """Each line with its ending. One to be skipped is "", so that the others keep count."""
        options = self._options
        encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
        packing = _COMPRESSIONS.get(self.file.suffix.lower())
        try:
            with io.TextIOWrapper(
                pa.input_stream(self.file, packing), encoding, newline=""
            ) as text:
                yield _evened(text, options)
        except UnicodeError as error:
            raise GatebenchError(f"{self.file}: {wrong_encoding(error)}") from None
        except OSError as error:
            raise GatebenchError(f"cannot read {self.file}: {one_line(error)}") from None

    def _records(
        self, delimiter: str, *, strict: bool = False
    ) -> Iterator[tuple[int, int, list[str]]]:
        """Each row's first and last line and its cells. For the header, and for messages."""
        start = end = 0

        def counted(lines: Iterator[str]) -> Iterator[str]:
            nonlocal start, end
            for end, line in enumerate(lines, 1):
                if line:
                    start = start or end
                    yield line

        with self._lines() as lines:
            try:
                for cells in csv.reader(
                    counted(lines),
                    delimiter=delimiter,
                    quotechar=self._options.quote or None,
                    quoting=csv.QUOTE_MINIMAL if self._options.quote else csv.QUOTE_NONE,
                    escapechar=self._options.escape,
                    strict=strict,
                ):
                    yield start, end, cells
                    start = 0
            except csv.Error:
                raise self._refuse(
                    "a quoted cell does not end at its closing quotation mark, or is over 2 MB. "
                    'Double each mark inside a cell, or set `escape: "\\\\"` if a backslash '
                    'precedes it, or `quote: ""` if the marks are ordinary text.',
                    start,
                ) from None

    def _sample(self, delimiter: str) -> list[tuple[int, int, list[str]]]:
        filled = (record for record in self._records(delimiter) if "".join(record[2]).strip())
        return list(islice(filled, _SAMPLE_ROWS))

    def _find_delimiter(self) -> str:
        widths = {mark: [len(cells) for *_, cells in self._sample(mark)] for mark in _DELIMITERS}
        # The share of rows that are as wide as the first, for each mark that splits the first.
        fits = {m: (w.count(w[0]) / len(w), w[0]) for m, w in widths.items() if w and w[0] > 1}
        best = [mark for mark in fits if fits[mark] == max(fits.values())]
        if len(best) > 1:
            raise self._refuse(
                f"{' and '.join(_DELIMITERS[mark] for mark in best)} both split the rows evenly. "
                "Set `delimiter`.",
                self._sample(best[0])[0][0],
            )
        # One column, or a title. Under a title most rows are split, and are then refused.
        split = [m for m, w in widths.items() if sum(width > 1 for width in w) * 2 >= len(w) > 0]
        return (best or split or [","])[0]

    def _check_first_row(self, cells: list[str]) -> None:
        if "\0" in "".join(cells):
            raise self._refuse("it is not text. If it is UTF-16, set `encoding: utf-16-le`.")
        if self._options.comments is None and re.match(r"#\s*[^\s]", cells[0]):
            raise self._refuse(
                f"{shown(cells[0])} may be a comment. Set `comments: true` to skip such lines, "
                "or `comments: false` if it is a row or the header."
            )
        if self._options.header is None:
            if cells[0].startswith("sep="):
                raise self._refuse("this is Excel's note of the delimiter. Set `skip_lines: 1`.")
            if self._options.columns:
                raise self._refuse("`columns` is set. Set `header` too: is this line a header?")
            if value := next(filter(looks_like_a_value, cells), None):
                raise self._refuse(
                    f"{shown(value)} looks like a value, not a column's name. Set `header: false` "
                    "and name the `columns`, or `header: true`, or `skip_lines` for a title."
                )

    def _fault(self, error: Exception) -> GatebenchError:
        """DuckDB counts rows rather than lines, and for some faults names no place at all."""
        width, fitting = len(self.schema), 0
        for line, _, cells in self._records(self.delimiter, strict=True):
            if line <= self._skipped or not cells:
                continue
            if len(cells) < width or any(cells[width:]):
                advice = "Give every row all its cells, and quote a cell that holds the delimiter."
                if cells[0].startswith("#"):
                    advice = "If it is a comment, set `comments: true`."
                elif not fitting and len(cells) == width + 1 > 2:
                    advice += (
                        " If the header lacks a name for the first column, as R writes it, set"
                        " `header: true` and name all the `columns`."
                    )
                elif not fitting:
                    advice += (
                        f" If line {self._first_line} is a title, set `skip_lines: {line - 1}`."
                        " If the cells are split wrongly, set `delimiter`."
                    )
                names = "`columns`" if self._options.columns else f"line {self._first_line}"
                return self._refuse(
                    f"{shown(self.delimiter.join(cells))} has {len(cells)} cells, but {names} "
                    f"has {width}. {advice}",
                    line,
                )
            fitting += 1
        return GatebenchError(f"cannot read {self.file}: {one_line(error, 200)}")

    def _refuse(self, problem: str, line: int | None = None) -> GatebenchError:
        return GatebenchError(f"{self.file}, line {line or self._first_line}: {problem}")


def _evened(lines: Iterator[str], options: TableOptions) -> Iterator[str]:
    """Outside quotes, lines end as the first does, and those of spaces alone are empty."""
    quote, comments, in_quotes, ending = options.quote, options.comments, False, ""
    for _ in islice(lines, options.skip_lines):
        yield ""
    for line in lines:
        if comments and not in_quotes and line[0] == "#":
            yield ""
            continue
        if quote and quote in line:
            escaped = line.replace("\\\\", "").count("\\" + quote) if options.escape else 0
            in_quotes ^= bool((line.count(quote) - escaped) % 2)
        if not in_quotes:
            content = line.rstrip("\r\n")
            ending = ending or line[len(content) :]
            line = content + ending if content.strip(" ") else ending
        yield line


def _unpadded(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim(cells, " ")
    return pc.if_else(pc.and_(pc.equal(trimmed, ""), pc.not_equal(cells, "")), None, trimmed)
