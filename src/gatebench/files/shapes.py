"""What a cell's text looks like. The patterns suit both RE2 and Python."""

import re

ZONE = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
NOT_FINITE = r"(?i:[+-]?(nan|inf|infinity))"
DATE = r"\d{4}-\d\d-\d\d"
TIMESTAMP = rf"{DATE}[T ]\d\d:\d\d(:\d\d(\.\d+)?)?({ZONE})?"

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"\d\d?/\d\d?/\d\d",
    r"\d\d?[/.-]\d\d?[/.-]\d{4}",
    r"\d{4}[/.-]\d\d?[/.-]\d\d?",
    rf"\d\d?[ -]{_MONTH}[ -]\d\d(\d\d)?",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_SPACES = " \u00a0\u202f"
GROUPING = f"'’{_SPACES}"
_AMOUNT = rf"(\d{{1,3}}([.,{GROUPING}]\d{{3}})+|\d{{1,2}}(,\d\d)+,\d{{3}}|\d+)([.,]\d+)?"

# A cell has the first shape that it fits, or else is a word.
SHAPES = {
    "integer": r"-?(0|[1-9]\d{0,17})|\+(0|[1-9]\d{0,5})",
    # A postcode or a telephone number would lose its first character as a number.
    "code": r"[+-]?0\d+|\+\d+",
    "long integer": r"-?\d+",
    "float": NUMBER,
    "not finite": NOT_FINITE,
    "boolean": r"(?i:true|false)",
    "date": DATE,
    "timestamp": TIMESTAMP,
    "local date": rf"({'|'.join(_DAYS)})(,?[T ]\d\d?:\d\d.*)?",
    "local number": rf"[-+−(]?[$€£¥]?[{_SPACES}]?[-−]?{_AMOUNT}([eE][+-]?\d+)?"
    rf"[{_SPACES}]?[%$€£)-]?",
    "null word": r"(?i:na|n/a|#n/a|null|none|nil|nat|-|\\n|\?)",
}


def looks_like_a_value(cell: str) -> bool:
    """A number or a date, which few columns are named after."""
    shapes = ("float", "timestamp", "local date", "local number")
    return any(re.fullmatch(SHAPES[shape], cell.strip()) for shape in shapes)
