"""The one reader of users' tables: CSV, TSV or Parquet, typed and in bounded memory."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gatebench.core.errors import GatebenchError, unknown
from gatebench.files import parquet, values
from gatebench.files.delimited import Delimited
from gatebench.files.inference import Survey
from gatebench.files.options import ColumnType, TableOptions, column_type
from gatebench.files.source import BadValue, Source, shown

_OTHER_FORMATS = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a spreadsheet"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".xz", ".7z"), "an archive"),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3", ".duckdb"), "a database"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


class TableFile:
    """A table whose types have been decided, from one pass over all of its text."""

    def __init__(self, source: Source, options: TableOptions) -> None:
        self._source, self._options = source, options
        self._notes = list(source.notes)
        self.place = source.place
        names = source.schema.names
        left_out = {self._named(name, "skip_columns") for name in options.skip_columns}
        declared = {self._named(name, "types"): column_type(t) for name, t in options.types.items()}
        left_out |= {n for n in names if _PANDAS_INDEX.fullmatch(n) and n not in declared}
        kept = [name for name in names if name not in left_out]
        self._refuse_repeats(kept)
        self.declared = set(declared)
        # The columns that are parsed from text, even if they were not stored as text.
        self._parsed = source.untyped | {
            name
            for name, to in declared.items()
            if to != parquet.stored_type(source.schema.field(name).type)
        }
        self._end: int | None = None
        self.types = self._decide(kept, declared)
        if not self.types:
            raise GatebenchError(f"{source.file} has no columns to read.")
        if dropped := [name for name in names if name not in self.types]:
            self._notes.append(f"left out: {', '.join(dropped)}")

    @property
    def reading(self) -> str:
        """One line that says what was made of the file."""
        columns = ", ".join(f"{name} {of}" for name, of in self.types.items())
        return " ".join("; ".join([f"{self._notes[0]}: {columns}", *self._notes[1:]]).split())

    def batches(self) -> Iterator[pa.RecordBatch]:
        done = 0
        for batch in self._source.batches():
            batch = batch if self._end is None else batch[: max(self._end - done, 0)]
            columns = {}
            for name, to in self.types.items():
                with self._blaming(name, done):
                    if name in self._parsed:
                        columns[name] = self._parse(batch[name], to)
                    else:
                        columns[name] = parquet.widened(batch[name], to)
            done += len(batch)
            yield pa.record_batch(columns)

    def _parse(self, cells: pa.Array, to: ColumnType) -> pa.Array:
        cells = _as_text(cells)
        if not pa.types.is_list(cells.type):
            return values.typed(cells, to, self._options)
        element = to._replace(is_list=False)
        return values.map_elements(cells, lambda each: values.typed(each, element, self._options))

    def _decide(self, names: list[str], declared: dict[str, ColumnType]) -> dict[str, ColumnType]:
        source = self._source
        types = {name: self._stated_type(name, declared.get(name)) for name in names}
        # Files with semicolons come from places where 12.500 may be twelve and a half thousand.
        dots_may_group = isinstance(source, Delimited) and source.delimiter == ";"
        surveys = {
            name: Survey(name, self._options, of, dots_may_group=dots_may_group)
            for name, of in types.items()
            if of is None or (of.kind == "decimal" and not of.precision)
        }
        if isinstance(source, Delimited):
            batches = self._checked_rows(source, types)
        else:
            batches = source.batches() if surveys else iter(())
        done = 0
        for batch in batches:
            for name, survey in surveys.items():
                with self._blaming(name, done):
                    survey.see(_as_text(batch[name]), done)
            done += len(batch)
        for name, survey in surveys.items():
            if name in types:
                with self._blaming(name, 0):
                    types[name] = survey.column_type()
                self._notes += survey.notes
        return {name: of for name, of in types.items() if of}

    def _stated_type(self, name: str, declared: ColumnType | None) -> ColumnType | None:
        if name in self._source.untyped:
            return declared
        stored = self._source.schema.field(name).type
        own = parquet.stored_type(stored)
        if declared and own and own.is_list and not declared.is_list:
            raise GatebenchError(
                f'{self._source.file}: column {name} holds lists. In `types`, write "{declared}[]".'
            )
        if declared and (own or not pa.types.is_nested(stored)):
            return declared
        if own is None:
            as_text = "" if pa.types.is_nested(stored) else ", or read it as text with `types`"
            raise GatebenchError(
                f"{self._source.file}: column {name} has the type {stored}, which not every "
                f"engine has. List it in `skip_columns`{as_text}."
            )
        if pa.uint64() in (stored, getattr(stored, "value_type", None)):
            columns = (batch[name] for batch in self._source.batches())
            largest = (pc.max(c.flatten() if own.is_list else c).as_py() or 0 for c in columns)
            if max(largest, default=0) >= 2**63:
                return ColumnType("decimal", own.is_list, 20, 0)
        return own

    def _checked_rows(
        self, source: Delimited, types: dict[str, ColumnType | None]
    ) -> Iterator[pa.RecordBatch]:
        """Find what is no part of the table: comments, and empty rows and columns at its edge."""
        done = end = filled_rows = 0
        empty = [name for name in source.unnamed if name in types]
        for batch in source.batches():
            filled = np.logical_or.reduce([np.asarray(c.is_valid()) for c in batch.columns])
            filled_rows += int(filled.sum())
            end = done + int(np.flatnonzero(filled)[-1]) + 1 if filled.any() else end
            empty = [name for name in empty if not pc.max(pc.binary_length(batch[name])).as_py()]
            comment = pc.index(pc.starts_with(batch[0], "# "), True).as_py()
            if comment >= 0 and self._options.comments is None:
                raise GatebenchError(
                    f"{source.place(done + comment)}: {shown(batch[0][comment].as_py())} may be a "
                    "comment. Set `comments: true` to skip such lines, or `comments: false`."
                )
            done += len(batch)
            yield batch
        self._end = end
        if done > end:
            self._notes.append(f"empty rows dropped from the end: {done - end:,}")
        if end > filled_rows:
            self._notes.append(f"rows that are all null: {end - filled_rows:,}")
        if self._options.header is not False:
            for name in empty:
                del types[name]
            if unnamed := [n for n in source.unnamed if n in types and n != "column1"]:
                raise GatebenchError(
                    f"{source.header_place}: {unnamed[0]} has values and no name. If this line is "
                    "a title, set `skip_lines`; otherwise name all the `columns`."
                )

    def _named(self, given: str, key: str) -> str:
        try:
            return column_named(given, self._source.schema.names)
        except GatebenchError as error:
            raise GatebenchError(f"{self._source.file}: `{key}` has an {error}") from None

    def _refuse_repeats(self, names: list[str]) -> None:
        seen: dict[str, str] = {}
        for name in names:
            if name.casefold() in seen:
                raise GatebenchError(
                    f"{self._source.header_place}: the columns {seen[name.casefold()]!r} and "
                    f"{name!r} have one name, as SQL ignores case. Rename one, in the file or, "
                    "for CSV, with `columns`."
                )
            seen[name.casefold()] = name

    @contextmanager
    def _blaming(self, column: str, first_row: int) -> Iterator[None]:
        try:
            yield
        except BadValue as bad:
            place = self.place(first_row + bad.row)
            raise GatebenchError(f"{place}, column {column}: {bad}") from None
        except pa.ArrowNotImplementedError:
            raise GatebenchError(
                f"{self._source.file}: column {column} cannot be read as `types` says. "
                "List it in `skip_columns`."
            ) from None


@contextmanager
def open_table(file: Path, options: TableOptions) -> Iterator[TableFile]:
    if file.is_dir() or parquet.is_parquet(file):
        yield TableFile(parquet.Parquet(file), options)
        return
    if other := _OTHER_FORMATS.get(Path(file.name.lower().removesuffix(".gz")).suffix):
        raise GatebenchError(f"{file} is {other}. Give the table as CSV or Parquet.")
    with TemporaryDirectory(prefix="gatebench-") as scratch:
        yield TableFile(Delimited(file, options, Path(scratch)), options)


def read_rows(file: Path, options: TableOptions, limit: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    with open_table(file, options) as table:
        for batch in table.batches():
            if len(rows) + len(batch) > limit:
                raise GatebenchError(
                    f"{table.place(limit)}: it has more than {limit:,} rows. Keep a sample of them."
                )
            rows += batch.to_pylist()
    return rows


def column_named(given: str, names: Iterable[str]) -> str:
    """The file's spelling of a name that is given in any letter case."""
    spellings = list(names)
    alike = [name for name in spellings if name.casefold() == given.casefold()]
    if not alike:
        raise GatebenchError(unknown("column", given, spellings))
    return given if given in alike else alike[0]


def _as_text(stored: pa.Array) -> pa.Array:
    own = parquet.stored_type(stored.type)
    if own and own.is_list:
        return values.map_elements(stored, _as_text)
    return parquet.widened(stored, ColumnType("text"))
