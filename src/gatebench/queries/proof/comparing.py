"""Compare two replies by value, as multisets or in order, and say which rows differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gatebench.queries.proof.columnar import ColumnarCheck
from gatebench.queries.proof.reply import Reply
from gatebench.queries.proof.values import Number, are_close, classes_in, key_of, read_like, shown
from gatebench.queries.workload.model import Tolerance

_ROWS_SHOWN = 3
# Below this, going row by row is as quick.
_LEAST_COLUMNAR_ROWS = 200
# Rows that sorting left without a partner are tried against each other, up to this many.
_MOST_STRAGGLERS = 1000
_LOOSE = Tolerance(relative=1e-5)


class _Row(NamedTuple):
    place: int
    # Its values but for those in `numbers`, which are compared within the tolerance.
    key: Any
    numbers: list[Number]


@dataclass(frozen=True)
class Mismatch:
    # The first rows that only one side has, or the two at `position`.
    first_only: list[tuple[Any, ...]]
    second_only: list[tuple[Any, ...]]
    # From 1, if both sides have the same rows, and their orders part here.
    position: int | None = None

    @property
    def is_slight(self) -> bool:
        """Whether a looser tolerance would pair off the first rows."""
        if not (self.first_only and self.second_only):
            return False
        a, b = (_row(0, row, [True] * len(row)) for row, *_ in (self.first_only, self.second_only))
        return _match(a, b, _LOOSE)

    def between(self, first: str, second: str) -> str:
        """Both are phrases that a row follows, such as "missing"."""
        sides = ((first, self.first_only), (second, self.second_only))
        rows = "; ".join(f"{said} {', '.join(map(shown, rows))}" for said, rows in sides if rows)
        return rows if self.position is None else f"at row {self.position:,}, {rows}"


@dataclass(frozen=True)
class RightRows:
    """An answer."""

    rows: Reply
    ordered: bool
    tolerance: Tolerance

    def difference(self, reply: Reply) -> str | None:
        if (mismatch := self.mismatch(reply)) is None:
            return None
        if mismatch.position:
            said = "the right rows in another order"
            return f"returned {said} ({mismatch.between('expected', 'got')})"
        if self.rows.count != reply.count:
            said = _instead(reply.count, "row", self.rows.count)
        elif len(self.rows.columns) != len(reply.columns):
            said = _instead(len(reply.columns), "column", len(self.rows.columns))
        else:
            said = "the right number of rows, with other values"
        hint = ". If that is rounding, widen its `tolerance`" * mismatch.is_slight
        return f"returned {said} ({mismatch.between('missing', 'unexpected')}){hint}"

    def mismatch(self, reply: Reply) -> Mismatch | None:
        if self.rows.count == reply.count == 0:
            return None
        if reply.count >= _LEAST_COLUMNAR_ROWS and self._columnar.confirms(reply):
            return None
        sides = self.rows.values(), reply.values()
        if len(sides[0]) != len(sides[1]):
            first = range(_ROWS_SHOWN)
            return Mismatch(_rows_at(sides[0], first), _rows_at(sides[1], first))
        ours, theirs = _keyed(*sides)
        position = self._first_out_of_step(ours, theirs)
        if position is None:
            return None
        missing, unexpected = self._without_partner(ours, theirs)
        if missing or unexpected:
            return Mismatch(_rows_at(sides[0], missing), _rows_at(sides[1], unexpected))
        if not self.ordered:
            return None
        return Mismatch(
            _rows_at(sides[0], [position]), _rows_at(sides[1], [position]), position + 1
        )

    @cached_property
    def _columnar(self) -> ColumnarCheck:
        return ColumnarCheck(self.rows, self.ordered, self.tolerance)

    def _first_out_of_step(self, ours: list[_Row], theirs: list[_Row]) -> int | None:
        apart = (
            a.place for a, b in zip(ours, theirs, strict=False) if not _match(a, b, self.tolerance)
        )
        return next(apart, None if len(ours) == len(theirs) else min(len(ours), len(theirs)))

    def _without_partner(self, ours: list[_Row], theirs: list[_Row]) -> tuple[list[int], list[int]]:
        groups: dict[Any, tuple[list[_Row], list[_Row]]] = defaultdict(lambda: ([], []))
        for side, rows in enumerate((ours, theirs)):
            for row in rows:
                groups[row.key][side].append(row)
        missing, unexpected = [], []
        for group in groups.values():
            left, right = self._pair_off(*group)
            missing += [row.place for row in left]
            unexpected += [row.place for row in right]
        return sorted(missing), sorted(unexpected)

    def _pair_off(self, ours: list[_Row], theirs: list[_Row]) -> tuple[list[_Row], list[_Row]]:
        """What remains of rows that differ in their floats alone."""
        ours, theirs = (sorted(rows, key=_by_size) for rows in (ours, theirs))
        left, right = [], []
        while ours and theirs:
            if _match(ours[-1], theirs[-1], self.tolerance):
                del ours[-1], theirs[-1]
            elif _by_size(ours[-1]) > _by_size(theirs[-1]):
                left.append(ours.pop())
            else:
                right.append(theirs.pop())
        left, right = left + ours, right + theirs
        for row in left[:] if len(left) == len(right) <= _MOST_STRAGGLERS else ():
            if partner := next((each for each in right if _match(row, each, self.tolerance)), None):
                left.remove(row)
                right.remove(partner)
        return left, right


def _match(a: _Row, b: _Row, tolerance: Tolerance) -> bool:
    pairs = zip(a.numbers, b.numbers, strict=True)
    return a.key == b.key and all(are_close(x, y, tolerance) for x, y in pairs)


def _instead(got: int, noun: str, right: int) -> str:
    return f"{got:,} {noun}{'s' * (got != 1)} where {right:,} {'is' if right == 1 else 'are'} right"


def _keyed(ours: list[list[Any]], theirs: list[list[Any]]) -> tuple[list[_Row], list[_Row]]:
    inexact, columns = [], []
    for a, b in zip(ours, theirs, strict=True):
        a, b = read_like(a, classes_in(b)), read_like(b, classes_in(a))
        inexact.append(float in classes_in(a) | classes_in(b))
        columns.append((a, b))
    first, second = (
        [_row(place, row, inexact) for place, row in enumerate(zip(*side, strict=True))]
        for side in zip(*columns, strict=True)
    )
    return first, second


def _row(place: int, values: Sequence[Any], inexact: list[bool]) -> _Row:
    numbers: list[Number] = []
    key = [key_of(v, numbers if loose else None) for v, loose in zip(values, inexact, strict=True)]
    return _Row(place, tuple(key), numbers)


def _by_size(row: _Row) -> list[float]:
    """Rounded first, so that noise in one float does not decide against the next float."""
    return [*(float(f"{float(n):.7g}") for n in row.numbers), *map(float, row.numbers)]


def _rows_at(columns: list[list[Any]], places: Sequence[int]) -> list[tuple[Any, ...]]:
    there = [place for place in places[:_ROWS_SHOWN] if columns and place < len(columns[0])]
    return [tuple(column[place] for column in columns) for place in there]
