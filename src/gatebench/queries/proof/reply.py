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
        columns = [column_of(list(map(itemgetter(i), rows)), plain) for i in range(width)]
        return cls(columns, len(rows), names)

    def __len__(self) -> int:
        return self.count

    def values(self) -> list[list[Any]]:
        """By column."""
        return [each if isinstance(each, list) else each.to_pylist() for each in self.columns]

    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*self.values(), strict=True))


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
