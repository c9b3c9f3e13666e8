"""Tables on disk: Parquet between stages, CSV for people."""

from pathlib import Path

import pandas as pd

from gatebench.core.files import atomic

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_parquet(path: Path, frame: pd.DataFrame) -> None:
    with atomic(path) as scratch:
        frame.to_parquet(scratch, index=False)


def write_csv(path: Path, frame: pd.DataFrame, *, once: bool = False) -> None:
    """Write a CSV in which text stays text when a spreadsheet opens it."""
    safe = frame.copy()
    for column in frame.select_dtypes(include=["object", "string", "category"]):
        safe[column] = pd.Series(map(_as_text, frame[column]), index=frame.index, dtype=object)
    with atomic(path, once=once) as scratch:
        safe.to_csv(scratch, index=False)


def _as_text(value: object) -> object:
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
