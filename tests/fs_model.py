"""What `fs` commands should print, worked out with pandas."""

import shlex
from dataclasses import dataclass

import pandas as pd
from hypothesis import strategies as st

from tables_support import FIELDS, SITES

TAGS = ["site", "unit"]

_filters = st.one_of(
    st.tuples(
        st.just("site"), st.sampled_from(["eq", "neq"]), st.sampled_from(SITES[:2] + SITES[3:])
    ),
    st.tuples(st.just("site"), st.just("regexp"), st.sampled_from(["or", "^n", "L$", "'|^$"])),
    st.tuples(st.sampled_from(TAGS), st.sampled_from(["is-null", "not-null"])),
)
_times = st.none() | st.sampled_from([-25, -20, -10, 0, 5, 10, 30, 31])


@dataclass
class Call:
    name: str
    limit: int | None
    offset: int
    start: int | None
    end: int | None
    fields: list
    filters: list
    match: str

    def text(self):
        words = [self.name, "/works/readings.csv", "--tag-match", self.match]
        numbers = {
            "-n": self.limit,
            "--offset": self.offset,
            "--start": self.start,
            "--end": self.end,
        }
        words += [w for flag, n in numbers.items() if n is not None for w in (flag, str(n))]
        words += [w for field in self.fields for w in ("-m", field)]
        words += [w for wanted in self.filters for w in ("--tag-filter", *wanted)]
        return shlex.join(words)

    def expected(self, frame):
        rows, fields = self._chosen(frame), self.fields or FIELDS
        if self.name == "count":
            found = [_counted(rows, name) for name in self.fields or rows.columns]
        elif self.name == "stats":
            groups = rows.groupby(TAGS, dropna=False)
            found = [[*tags, *_summary(part[f])] for tags, part in groups for f in fields]
        else:
            found = rows[["time", *TAGS, *fields]].astype(object).to_numpy()
        return [[None if pd.isna(cell) else _python(cell) for cell in row] for row in found]

    def _chosen(self, frame):
        if self.filters:
            matches = pd.concat([_matches(frame, *wanted) for wanted in self.filters], axis=1)
            frame = frame[matches.agg(self.match, axis=1)]
        low, high = (
            (-99 if self.start is None else self.start),
            99 if self.end is None else self.end,
        )
        rows = frame[frame["time"].between(low, high)].sort_values(["time", *TAGS])
        limit = self.limit if self.limit is not None else {"head": 10, "tail": 10}.get(self.name)
        step = -1 if self.name == "tail" else 1
        return rows.iloc[::step].iloc[self.offset :].iloc[:limit].iloc[::step]


def calls(name):
    return st.builds(
        Call,
        st.just(name),
        limit=st.none() | st.integers(0, 30),
        offset=st.just(0) | st.integers(0, 12),
        start=_times,
        end=st.none() | _times,
        fields=st.lists(st.sampled_from(FIELDS), unique=True, max_size=2),
        filters=st.lists(_filters, max_size=2),
        match=st.sampled_from(["any", "all"]),
    )


def _matches(frame, tag, operator, value=None):
    column = frame[tag]
    if value is None:
        return column.isna() if operator == "is-null" else column.notna()
    if operator == "regexp":
        return column.str.contains(value).fillna(False)
    return (column == value if operator == "eq" else column != value).fillna(False)


def _counted(rows, name):
    entities, filled = len(rows[TAGS].drop_duplicates()), rows[name].count()
    times = rows["time"]
    return [name, len(rows), entities, filled, len(rows) - filled, times.min(), times.max()]


def _summary(column):
    present = column.dropna()
    counts = [column.name, len(present), len(column) - len(present)]
    if present.empty:
        return counts + [None] * 6
    sums = [None, None] if column.name == "note" else [present.sum(), float(present.mean())]
    return [*counts, present.min(), present.max(), present.iloc[0], present.iloc[-1], *sums]


def _python(cell):
    return cell.item() if hasattr(cell, "item") else cell
