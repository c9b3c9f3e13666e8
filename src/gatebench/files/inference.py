"""The type of a column of text, from all its cells. Where it could be two, the user is asked."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gatebench.files import values
from gatebench.files.options import MAX_DIGITS, ColumnType, TableOptions
from gatebench.files.shapes import SHAPES
from gatebench.files.source import BadValue, shown, types_key

_NUMBERS = {"integer", "long integer", "float"}
_TIMES = {"date", "timestamp"}
_ANY_SHAPE = "|".join(SHAPES.values())
# One word, or up to this share, among numbers or dates is more likely a slip than text.
_STRAY_SHARE = 0.2


class Survey:
    """Sees a column batch by batch. A declared decimal is surveyed for its digits alone."""

    def __init__(
        self, name: str, options: TableOptions, declared: ColumnType | None, *, dots_may_group: bool
    ) -> None:
        self._name, self._options, self._declared = name, options, declared
        self._counts: Counter[str] = Counter()
        # The first row and cell of each shape, and of some other findings.
        self._first: dict[str, tuple[int, str]] = {}
        self._whole_digits = self._scale = 0
        self._dots_may_group = dots_may_group and not options.decimal
        self.notes: list[str] = []

    def see(self, cells: pa.Array, first_row: int) -> None:
        rows = np.arange(first_row, first_row + len(cells))
        if self._declared and self._declared.is_list:
            is_split = pa.types.is_list(cells.type)
            lists = cells if is_split else values.split_lists(cells, self._options)
            cells, rows = lists.flatten(), rows[pc.list_parent_indices(lists).to_numpy()]
        left = pa.record_batch(
            {"tidy": values.tidied(cells, self._options), "cell": cells, "row": rows}
        ).drop_null()
        if self._counts["word"]:  # Spares a column of text the trial of each shape.
            left = self._take(left, "word", pc.invert(values.matches(left["tidy"], _ANY_SHAPE)))
        for shape, pattern in {**SHAPES, "word": "(?s:.*)"}.items():
            if len(left):
                left = self._take(left, shape, values.matches(left["tidy"], pattern))

    def column_type(self) -> ColumnType:
        if self._declared:
            return self._decimal("float")._replace(is_list=self._declared.is_list)
        seen = set(+self._counts)
        typed = seen - {"word", "null word", "not finite"}
        total = self._counts.total()
        if (
            not typed
            or "code" in seen
            or self._counts["word"] > max(_STRAY_SHARE * total, total > 3)
        ):
            if "null word" in seen:
                word = shown(self._first["null word"][1])
                self.notes.append(f"{word} in {self._name} is text, as `null_values` lacks it")
            return ColumnType("text")
        if "local date" in seen:
            raise self._ask(
                "local date",
                "is a date in neither ISO 8601 nor any `time_format`. "
                'Set one, such as `time_format: "%d/%m/%Y"` or `"%m/%d/%Y %H:%M"`',
            )
        if "local number" in seen:
            raise self._ask(
                "local number",
                "is no plain number. Write it with no unit and any sign first, and set "
                '`decimal: ","` or `decimal: "."` '
                "to the file's decimal mark",
            )
        if strays := seen - typed - ({"not finite"} if "float" in seen else set()):
            raise self._ask(
                min(strays, key=self._first.__getitem__),
                "is unlike the column's other values. Correct or remove its row, or list it in "
                "`null_values`",
            )
        if typed <= _NUMBERS:
            return self._number(seen)
        if typed <= _TIMES:
            return ColumnType("timestamp" if "timestamp" in typed else "date")
        if typed == {"boolean"}:
            return ColumnType("boolean")
        rarest = min(sorted(typed), key=self._counts.__getitem__)
        raise self._ask(rarest, "is of another type than the column's other values. Correct it")

    def _number(self, seen: set[str]) -> ColumnType:
        if "float" not in seen:
            if "past 64 bits" not in self._first:
                return ColumnType("integer")
            self.notes.append(f"{self._name} is text, as its integers pass 64 bits")
            return ColumnType("text")
        if self._dots_may_group:
            raise self._ask(
                "float", 'may have a thousands separator. Set `decimal: ","` or `decimal: "."`'
            )
        if "too fine" not in self._first:
            return ColumnType("float")
        self.notes.append(f"{self._name} is decimal, as a float would lose digits")
        return self._decimal("too fine")

    def _decimal(self, finding: str) -> ColumnType:
        precision = max(self._whole_digits + self._scale, 1)
        if precision > MAX_DIGITS or (self._counts["not finite"] and not self._declared):
            raise self._ask(
                finding if finding in self._first else "long integer",
                f"is in a column that neither a float nor a decimal of {MAX_DIGITS} digits holds "
                f"exactly. To round it, set {types_key(self._name, 'float')}",
            )
        return ColumnType("decimal", False, precision, self._scale)

    def _take(self, left: pa.RecordBatch, shape: str, fits: pa.Array) -> pa.RecordBatch:
        """Count the cells that fit, and return the others."""
        if not fits.true_count:
            return left
        taken = left.filter(fits) if fits.false_count else left
        self._counts[shape] += len(taken)
        self._note(shape, taken, 0)
        if shape in _NUMBERS or shape == "code":
            self._measure(taken, shape)
        return left.filter(pc.invert(fits))

    def _measure(self, taken: pa.RecordBatch, shape: str) -> None:
        numbers = taken["tidy"]
        whole, scale = _digits(numbers)
        self._whole_digits, self._scale = max(self._whole_digits, whole), max(self._scale, scale)
        if shape == "long integer":
            try:
                numbers.cast(pa.int64())
            except pa.ArrowInvalid:
                self._note("past 64 bits", taken, 0)
        if shape == "float" and self._dots_may_group:
            self._dots_may_group = not values.matches(numbers, r"-?[1-9]\d?\d?\.\d{3}").false_count
        is_short = shape != "float" and whole <= 15
        is_settled = is_short or "too fine" in self._first
        if not is_settled and (number := values.too_fine_for_a_float(numbers)):
            self._note("too fine", taken, pc.index(numbers, number).as_py())

    def _note(self, finding: str, taken: pa.RecordBatch, at: int) -> None:
        self._first.setdefault(finding, (taken["row"][at].as_py(), taken["cell"][at].as_py()))

    def _ask(self, finding: str, problem: str) -> BadValue:
        as_text = types_key(self._name, "text")
        return BadValue(*self._first[finding], f"{problem}; or if it is text, set {as_text}.")


def _digits(numbers: pa.Array) -> tuple[int, int]:
    """The most that any has before the point, and after it."""
    numbers, shift = pc.ascii_ltrim(numbers, "+-0"), np.zeros(1)
    if pc.match_substring_regex(numbers, "[eE]").true_count:
        parts = pc.extract_regex(numbers, r"(?P<digits>[^eE]*)[eE]?(?P<power>.*)")
        numbers, power = parts.field("digits"), parts.field("power")
        shift = pc.if_else(pc.equal(power, ""), "0", power).cast(pa.float64()).to_numpy()
        shift = shift.clip(-1000, 1000)
    length, point = pc.binary_length(numbers).to_numpy(), pc.find_substring(numbers, ".").to_numpy()
    whole, scale = np.where(point < 0, length, point), np.where(point < 0, 0, length - point - 1)
    return int((whole + shift).max()), int((scale - shift).max())
