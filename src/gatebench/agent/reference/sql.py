"""The reference solver's SQL."""

from collections.abc import Iterator
from itertools import groupby

from gatebench.agent.reference.reader import SUMMARY, Filter, Reader, records, schema_of
from gatebench.agent.tasks.base import Record
from gatebench.tables.backends.dialect import DIALECTS, identifier, identifiers, literal
from gatebench.tables.schema import TableSchema

_ALL_COLUMNS = (
    "SELECT table_name, column_name, data_type, category FROM meta.columns "
    "ORDER BY table_name, position"
)
_AUDIT = (
    "SELECT count(*), {devices}, min(time), max(time), "
    "count(*) - count(temperature), count(temperature) FROM {table}"
)
_SUMMARY = "count({0}), min({0}), max({0}), sum({0}), avg({0})"
_STATUSES = (
    "SELECT device, count(CASE WHEN status THEN 1 END), count(CASE WHEN NOT status THEN 1 END), "
    "count(*) - count(status) FROM {table} GROUP BY device"
)


class SqlReader(Reader):
    def table_names(self) -> list[str]:
        return [row[0] for row in self.ask(DIALECTS[self.brief.backend].tables_query())]

    def columns_command(self, table: str) -> str:
        return DIALECTS[self.brief.backend].columns_query(table)

    def schemas(self) -> Iterator[TableSchema]:
        if "meta.columns" not in self.brief.tool_description:
            yield from super().schemas()
            return
        for table, rows in groupby(self.ask(_ALL_COLUMNS), lambda row: row[0]):
            yield schema_of(table, [row[1:] for row in rows])

    def rows_command(self, table: TableSchema, only: Filter, offset: int) -> str:
        # By every column, so that pages neither overlap nor miss a row.
        ordered = f"{_select(table, only)} ORDER BY {identifiers(table.names)}"
        return f"{ordered} OFFSET {offset}" if offset else ordered

    def latest_command(self, table: TableSchema, only: Filter, count: int) -> str:
        return f"{_select(table, only)} ORDER BY {identifier(table.time)} DESC LIMIT {count}"

    def audit(self, table: str) -> list[int]:
        devices = DIALECTS[self.brief.backend].distinct_count(table, "device")
        return [int(cell) for cell in self.ask(_AUDIT.format(table=table, devices=devices))[0]]

    def summaries(self, table: str, field: str) -> list[Record]:
        rows = self.ask(f"SELECT device, {_SUMMARY.format(field)} FROM {table} GROUP BY device")
        return records(rows, {"device": "STRING", **SUMMARY})

    def summary(self, table: str, field: str) -> Record:
        return records(self.ask(f"SELECT {_SUMMARY.format(field)} FROM {table}"), SUMMARY)[0]

    def statuses(self, table: str) -> list[Record]:
        return records(
            self.ask(_STATUSES.format(table=table)),
            {
                "device": "STRING",
                "true_count": "INT64",
                "false_count": "INT64",
                "null_count": "INT64",
            },
        )


def _select(table: TableSchema, only: Filter) -> str:
    conditions = [
        f"{identifier(tag)} IN ({', '.join(map(literal, values))})"
        for tag, values in only.tags.items()
    ]
    if only.start is not None:
        conditions.append(f"{identifier(table.time)} BETWEEN {only.start} AND {only.end}")
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    return f"SELECT {identifiers(table.names)} FROM {identifier(table.name)}{where}"
