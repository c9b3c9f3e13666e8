"""Awkward tables for the engines' tests, and the fixture that describes them."""

from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.queries.data.arrow import arrow_schema
from gatebench.queries.data.schema import Column, End, Fixture, Table

NAN, INFINITY = float("nan"), float("inf")
PEOPLE = 3000

TEXTS = ["", "NULL", "null", 'it\'s "so"', "a\nb\r\n\tc", "😀 é", "\\N", "\\.", " {1,2} ", "007"]
TEXTS += ['1::numeric}::vertex"', "[1]", "$$ % ?"]
# By kind, precision and scale.
VALUES = {
    ("integer", None, None): [0, -1, 2**63 - 1, -(2**63), 2**53 + 1],
    ("float", None, None): [0.0, 1.0, 0.1 + 0.2, NAN, INFINITY, -INFINITY, 5e-324, 1.7e308, 1e16],
    ("decimal", 5, 2): [Decimal(text) for text in ("0.00", "-0.05", "999.99", "1.10")],
    ("decimal", 15, 9): [Decimal(text) for text in ("0E-9", "1E-9", "-123456.789012345")],
    ("decimal", 38, 10): [Decimal("-" + "9" * 28 + ".0123456789"), Decimal("1E-10")],
    ("text", None, None): TEXTS,
    ("boolean", None, None): [True, False],
    ("date", None, None): [date(1, 1, 1), date(1969, 12, 31), date(9999, 12, 31)],
    ("timestamp", None, None): [
        datetime(1969, 12, 31, 23, 59, 59, 999999),
        datetime(2024, 2, 29),
        datetime(2024, 3, 31, 2, 30, 0, 120000),
        datetime(9999, 12, 31, 23, 59, 59),
    ],
}


def column(name, kind="integer", **more):
    return Column(name=name, kind=kind, **more)


def table(name, columns, **roles):
    """`columns` pairs each column with its values. Returns the description and the rows."""
    rows = len(columns[0][1])
    described = Table(
        name=name, columns=[c for c, _ in columns], rows=rows, content_hash="", **roles
    )
    return described, pa.table([list(v) for _, v in columns], schema=arrow_schema(described))


def between(source, target):
    return {"source": End(column="a", table=source), "target": End(column="b", table=target)}


def every_type(rows):
    """Each kind alone, all null, in lists, and in lists with nulls."""
    columns = []
    for (kind, precision, scale), values in VALUES.items():
        shapes = {
            "one": (values, {}),
            "none": ([], {}),
            "list": ([values, [], values[:1]], {"is_list": True}),
            "gaps": ([[None, *values], [None], []], {"is_list": True, "nulls_in_lists": True}),
        }
        for shape, (held, flags) in shapes.items():
            name = f"{shape}_{kind}{precision or ''}"
            described = column(name, kind, precision=precision, scale=scale, **flags)
            columns.append((described, (held + [None] * rows)[:rows]))
    return columns


def tables(odd_names):
    ids, rows = range(PEOPLE), len(TEXTS) + 1
    people = [
        (column("Id"), ids),
        (column("name", "text"), [f"p{i}" if i else None for i in ids]),
        (column("day", "date"), [date.fromordinal(738886 + i) for i in ids]),  # From 2024-01-01.
        (column("seen", "timestamp"), [datetime(2024, 1, 1, 0, 0, i // 60, i % 60) for i in ids]),
        (column("owed", "decimal", precision=6, scale=2), [Decimal(i) / 100 for i in ids]),
        (column("active", "boolean"), [i < 10 for i in ids]),
        (column("tags", "text", is_list=True), [[f"t{i}", "x"] for i in ids]),
    ]
    # A chain, then a parallel edge and a loop.
    knows = [
        (column("since"), [*ids[1:], 1, -1]),
        (column("b"), [*ids[1:], 1, 0]),
        (column("a"), [*ids[:-1], 0, 0]),
    ]
    texts = column("a", "text")
    yield table("Person", people, key="Id", indexes=[["name"], ["active", "day"], ["tags"], ["Id"]])
    yield table("KNOWS", knows, indexes=[["since"], ["a", "since"]], **between("Person", "Person"))
    yield table("Sample", [(column("id"), range(rows)), *every_type(rows)], key="id")
    yield table("Word", [(column("word", "text"), TEXTS)], key="word")
    yield table("Days", [(column("day", "date"), [date(2024, 1, 1)])], key="day")
    yield table(
        "SAYS",
        [(texts, [*TEXTS, ""]), (column("b"), range(rows)), *every_type(rows)],
        **between("Word", "Sample"),
    )
    yield table(
        "FALLS",
        [(column("a"), [1]), (column("b", "date"), [date(2024, 1, 1)])],
        **between("Person", "Days"),
    )
    yield table("Nothing", [(column("id"), []), *every_type(0)], key="id")
    yield table("NEVER", [(column("a"), []), (column("b"), [])], **between("Person", "Nothing"))
    yield table("Loose", [(column("note", "text"), [None, "\\.", "", ""])])
    odd = [(column(name), [1, 2]) for name in ("Select", 'a "b" c', "it's `%s` $x?", "É\\u0060")]
    for name in ("Order", 'my "odd" `table`; --')[: 1 + odd_names]:
        yield table(name, odd, key="Select", indexes=[[c.name for c, _ in odd[1:]]])


def write_fixture(folder, described_and_rows):
    folder.mkdir(parents=True)
    described = []
    for description, rows in described_and_rows:
        pq.write_table(rows, description.parquet(folder))
        described.append(description)
    return Fixture(tables=described, content_hash="cafe")


def bag(rows):
    """Comparable in any order, and with NaN equal to itself."""
    return Counter(map(repr, rows.to_pylist()))
