"""A statement's rows, by column, so that a large reply is quick to send and to compare."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from operator import itemgetter
from types import NoneType
from typing import Any, Self

import pyarrow as pa

_ARROW_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    Decimal: None,
    str: pa.large_string(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
}
# The classes of value that a reply holds, besides lists and dicts of them.
SCALARS = frozenset({NoneType, *_ARROW_TYPES})
# Arrow takes no other value for these. It would take 1.5 for the integer 1, or a time for its date.
_TAKEN_STRICTLY = (bool, float, str)
_ROWS_SAMPLED = 1000


@dataclass(frozen=True)
class Reply:
    # An Arrow array where the values are all of one scalar class, else a list.
    columns: Sequence[Any]
    count: int
    # Only the gate asks for them.
    names: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        rows: Sequence[Sequence[Any]],
        names: Sequence[str] = (),
        plain: Callable[[Any], Any] = lambda value: value,
    ) -> Self:
        """`plain` turns any other value into one of SCALARS, or a list or dict of them."""
        width = len(rows[0]) if len(rows) else len(names)
        columns = len(rows) > _ROWS_SAMPLED and _in_one_pass(rows)
        columns = columns or [
            column_of(list(map(itemgetter(i), rows)), plain) for i in range(width)
        ]
        return cls(columns, len(rows), names)

    def __len__(self) -> int:
        return self.count

    def values(self) -> list[list[Any]]:
        """By column."""
        return [each if isinstance(each, list) else each.to_pylist() for each in self.columns]

    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*self.values(), strict=True))


def _in_one_pass(rows: Sequence[Sequence[Any]]) -> list[pa.Array] | None:
    """Twice as quick as going by column, where the first rows show each column's class."""
    fields = []
    for place, sample in enumerate(zip(*rows[:_ROWS_SAMPLED], strict=True)):
        classes = set(map(type, sample)) - {NoneType}
        if len(classes) != 1 or _ARROW_TYPES.get(kind := classes.pop()) is None:
            return None
        if kind not in _TAKEN_STRICTLY and not {kind, NoneType}.issuperset(
            map(type, map(itemgetter(place), rows))
        ):
            return None
        fields.append((str(place), _ARROW_TYPES[kind]))
    try:
        return list(pa.array(rows, pa.struct(fields)).flatten())
    except (OverflowError, TypeError, ValueError):
        return None


def column_of(values: list[Any], plain: Callable[[Any], Any]) -> Any:
    if not (classes := set(map(type, values))) <= SCALARS:
        values = list(map(plain, values))
        classes = set(map(type, values))
    classes.discard(NoneType)
    if len(classes) == 1 and classes <= SCALARS:
        # Arrow has no place for an integer past 64 bits, say, or a decimal that is no number.
        with suppress(OverflowError, TypeError, ValueError):
            return pa.array(values, _ARROW_TYPES[classes.pop()])
    return values
