"""Twins: copies of a snapshot with one small edit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gatebench.agent.tasks.base import Record
from gatebench.tables.snapshot import Snapshot, Table


@dataclass(frozen=True)
class Twin:
    """Among the twins of one snapshot, the name determines the edit, so tasks can share a load."""

    name: str
    make: Callable[[], Snapshot]


@dataclass(frozen=True)
class Editor:
    """Edits keep the other rows in their places, so that output differs by the edit alone."""

    snapshot: Snapshot
    table: Table

    def row(self, position: int) -> Record:
        record: Record = self.table.data.slice(position, 1).to_pylist()[0]
        return record

    def where(self, **equal: Any) -> list[int]:
        """The positions of these rows, in order of time."""
        rows = self.table.data.append_column("#", pa.arange(0, self.table.data.num_rows))
        for column, value in equal.items():
            rows = rows.filter(pc.equal(rows[column], value))
        positions: list[int] = rows.sort_by(self.table.columns[0].name)["#"].to_pylist()
        return positions

    def change(self, position: int, **values: Any) -> Twin:
        name = f"row {position + 1} has {_spelled(values)}"
        return self._splice(name, position, 1, [self.row(position) | values])

    def vary(self, position: int, column: str) -> Twin:
        """Give the cell another value, close to the one that it has."""
        value = self.row(position)[column]
        if self.table.data[column].type == pa.bool_():
            return self.change(position, **{column: not value})
        return self.change(position, **{column: round((value or 20) + 0.25, 2)})

    def copy(self, position: int, **values: Any) -> Twin:
        name = f"a copy of row {position + 1} has {_spelled(values)}"
        return self._splice(name, self.table.data.num_rows, 0, [self.row(position) | values])

    def drop(self, position: int) -> Twin:
        return self._splice(f"row {position + 1} is gone", position, 1, [])

    def _splice(self, name: str, position: int, removed: int, added: list[Record]) -> Twin:
        def make() -> Snapshot:
            data = self.table.data
            rows = pa.Table.from_pylist(added, data.schema)
            return spliced(self.snapshot, self.table, position, position + removed, rows)

        return Twin(f"{self.table.name}: {name}", make)


def spliced(snapshot: Snapshot, table: Table, start: int, stop: int, rows: pa.Table) -> Snapshot:
    data = pa.concat_tables([table.data.slice(0, start), rows, table.data.slice(stop)])
    return snapshot.with_tables(replace(table, data=data.combine_chunks()))


def _spelled(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {'null' if v is None else v}" for name, v in values.items())
