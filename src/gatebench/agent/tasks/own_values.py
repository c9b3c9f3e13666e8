"""A text column as typed values. Where the text could mean two things, the user is asked."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa

from gatebench.agent.tasks.task_file import TableEntry
from gatebench.core.errors import GatebenchError
from gatebench.tables.schema import DataType
from gatebench.tables.snapshot import ARROW_TYPES

_INTEGER = re.compile(r"[+-]?[0-9]+").fullmatch
_DOUBLE = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?").fullmatch
# A leading zero, or more digits than 64 bits hold: a code, not a quantity.
_CODE = re.compile(r"0[0-9]+|[0-9]{19,}").fullmatch
# What a spreadsheet may make of a number: 1,5 or 1 234,50 or (12) or $3 or 4%.
_FORMATTED = re.compile(
    r"[-+−(]?[$€£¥]?\s?[-−]?[0-9]+([,'’\s][0-9]+|\.[0-9]{3}(?=[.,]))*(\.[0-9]+)?\s?[%$€£)-]?"
).fullmatch
_GROUPED = r"[+-]?[0-9]{{1,3}}([{0}'’\s][0-9]{{3}})+([{1}][0-9]*)?"
_USUAL_NULLS = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n", "?"}
_BOOLEANS = {"true": True, "false": False}
_DECLARED_BOOLEANS = _BOOLEANS | {
    "t": True,
    "f": False,
    "yes": True,
    "no": False,
    "1": True,
    "0": False,
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Cells:
    column: str
    texts: Sequence[str]
    # For messages: the number of each cell's `line` or `row`.
    places: Sequence[int]
    unit: str

    def refuse(self, text: str, problem: str) -> GatebenchError:
        place = self.places[self.texts.index(text)]
        return GatebenchError(f"{self.unit} {place}, column {self.column}: {text[:60]!r} {problem}")

    def convert(self, parse: Callable[[str], Any], kind: DataType, problem: str) -> pa.Array:
        values = {}
        for text in dict.fromkeys(self.texts):
            try:
                values[text] = parse(text)
            except (ValueError, KeyError):
                raise self.refuse(text, problem) from None
        return pa.array([values[text] for text in self.texts], ARROW_TYPES[kind])


def field_values(cells: Cells, declared: DataType | None, entry: TableEntry) -> pa.Array:
    nulls = {"", *entry.null_values}
    kind = declared or _infer(
        cells, [t for t in dict.fromkeys(cells.texts) if t not in nulls], entry
    )

    def parse(text: str) -> Any:
        if text in nulls:
            return None
        if kind == "STRING":
            return text
        if kind == "BOOLEAN":
            return _DECLARED_BOOLEANS[text.lower()]
        number = _ungrouped(text, entry.decimal)
        return _whole(number) if kind == "INT64" else float(number if _DOUBLE(number) else "")

    return cells.convert(parse, kind, f"is no {kind}. Check `types`, `decimal` and `null_values`.")


def _infer(cells: Cells, texts: Sequence[str], entry: TableEntry) -> DataType:
    if not texts or any(map(_CODE, texts)):
        return "STRING"
    numbers = [_ungrouped(text, entry.decimal) for text in texts]
    if all(map(_DOUBLE, numbers)):
        return "INT64" if all(map(_INTEGER, numbers)) else "DOUBLE"
    if all(text.lower() in _BOOLEANS for text in texts):
        return "BOOLEAN"
    words = [t for t in texts if not (_DOUBLE(t) or _FORMATTED(t) or t.lower() in _BOOLEANS)]
    if (
        len(words) == len(texts)
        or sum(w.lower() not in _USUAL_NULLS for w in words) > len(texts) / 2
    ):
        return "STRING"
    as_text = f"or if the column is text, `types: {{{cells.column}: STRING}}`."
    if words:
        raise cells.refuse(words[0], f"is unlike the other values. Set `null_values`, {as_text}")
    odd = next(text for text, number in zip(texts, numbers, strict=True) if not _DOUBLE(number))
    raise cells.refuse(odd, f'is no plain number. Set `decimal: ","` or `decimal: "."`, {as_text}')


def _ungrouped(text: str, decimal: str | None) -> str:
    """As Python writes it. Text that is no number with this decimal mark stays no number."""
    text = text.replace("−", "-")
    if decimal is None:
        return text
    thousands = "." if decimal == "," else ","
    if re.fullmatch(_GROUPED.format(thousands, decimal), text):
        text = re.sub(rf"[{thousands}'’\s]", "", text)
    return "" if thousands in text else text.replace(decimal, ".")


def _whole(text: str) -> int:
    digits = re.sub(r"\.0*$", "", text)
    if not _INTEGER(digits) or abs(int(digits)) >= 2**63:
        raise ValueError(text)
    return int(digits)


def times(cells: Cells, entry: TableEntry) -> pa.Array:
    """Milliseconds since 1970. A time with no zone is UTC."""

    def from_number(text: str) -> int:
        if entry.time_unit == "s":
            whole, _, fraction = text.partition(".")
            return _whole(f"{whole or 'none'}{fraction[:3]:0<3}.{fraction[3:]}")
        # As milliseconds, these would all be before March 1973.
        if entry.time_unit is None and 10**7 <= _whole(text) < 10**11:
            raise cells.refuse(
                text, "may be seconds, milliseconds or a date. Set `time_unit` or `time_format`."
            )
        return _whole(text)

    def from_date(text: str) -> int:
        pattern = entry.time_format
        when = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)
        if when.microsecond % 1000:
            raise cells.refuse(text, "is finer than a millisecond; round it")
        return (when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)

    is_number = not entry.time_format and cells.texts and _DOUBLE(cells.texts[0])
    return cells.convert(
        from_number if is_number else from_date,
        "INT64",
        "cannot be read as a time. Times are all whole milliseconds or all ISO 8601, unless you "
        "set `time_unit` or `time_format`.",
    )
