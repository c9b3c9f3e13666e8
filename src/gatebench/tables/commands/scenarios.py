"""What each scenario asks, and how each arm says it."""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import numpy as np

from gatebench.config.tables import ArmConfig, Scenario, fill
from gatebench.tables.backends.dialect import Dialect, Value, literal
from gatebench.tables.backends.session import Rows
from gatebench.tables.interfaces.output import render
from gatebench.tables.snapshot import Snapshot, Table

WRITE_TABLE = "written"
_WINDOW_ROWS = 100

_FS: dict[Scenario, str] = {
    "floor": "head -n 0 /{database}/{table}.csv",
    "point": "cat --start {time} --end {time} --tag-filter device eq {device} "
    "/{database}/{table}.csv",
    "range": "cat --start {start} --end {end} --tag-filter device eq {device} "
    "/{database}/{table}.csv",
    "head": "head -n {rows} /{database}/{table}.csv",
    "scan": "cat /{database}/{table}.csv",
    "count": "count -m temperature /{database}/{table}.csv",
    "aggregate": "stats -m temperature /{database}/{table}.csv",
    "schema": "schema /{database}/{table}.csv",
    "metadata": "meta /{database}/{table}.csv",
    "tables": "ls /{database}",
    "write": "tee -a /{database}/{table}.csv",
}


def _sql(dialect: Dialect, table: Table) -> dict[Scenario, str]:
    columns = "time, device, temperature, humidity, status"
    first, last = (dialect.edge(table.schema, "temperature", last=end) for end in (False, True))
    nulls = "count(temperature) AS non_null_count, count(*) - count(temperature) AS null_count"
    return {
        "floor": dialect.constant_query,
        "point": f"SELECT {columns} FROM {{table}} WHERE device = '{{device}}' AND time = {{time}}",
        "range": f"SELECT {columns} FROM {{table}} WHERE device = '{{device}}' "
        "AND time BETWEEN {start} AND {end} ORDER BY time",
        "head": f"SELECT {columns} FROM {{table}} ORDER BY time, device LIMIT {{rows}}",
        "scan": f"SELECT {columns} FROM {{table}} ORDER BY time, device",
        # Grouped as `fs` does it. On PostgreSQL `count(DISTINCT)` sorts, which is slower.
        "count": "SELECT sum(n) AS row_count, count(t0) AS entity_count, "
        "sum(filled) AS non_null_count, sum(n) - sum(filled) AS null_count, "
        "min(t0) AS first_time, max(t1) AS last_time "
        "FROM (SELECT count(*) AS n, count(temperature) AS filled, min(time) AS t0, "
        "max(time) AS t1 FROM {table} GROUP BY device) AS per_device",
        "aggregate": f"SELECT device, {nulls}, min(temperature) AS min, max(temperature) AS max, "
        f"{first} AS first, {last} AS last, sum(temperature) AS sum, avg(temperature) AS mean "
        "FROM {table} GROUP BY device ORDER BY device",
        "schema": dialect.columns_query(table.name),
        "metadata": dialect.properties_query(table.name),
        "tables": dialect.tables_query(),
        "write": f"INSERT INTO {{table}} ({columns}) VALUES {{values}}",
    }


@dataclass(frozen=True)
class Parameters:
    """What is filled into a command. Every arm gets the same."""

    database: str
    table: str
    device: str
    time: int
    start: int
    end: int
    rows: int

    @classmethod
    def draw(cls, snapshot: Snapshot, seed: int) -> Self:
        table = snapshot[snapshot.facts["roles"]["target"]]
        rng = np.random.default_rng([seed, 100])
        times = np.unique(table.data["time"])
        window = min(_WINDOW_ROWS, (len(times) + 1) // 2)
        first = rng.integers(len(times) - window + 1)
        return cls(
            database=snapshot.database,
            table=table.name,
            device=str(rng.choice(sorted(table.data["device"].unique().to_pylist()))),
            time=int(rng.choice(times)),
            start=int(times[first]),
            end=int(times[first + window - 1]),
            rows=window,
        )


class Command(NamedTuple):
    text: str
    stdin: str = ""


class Script:
    """The commands of one run."""

    def __init__(self, snapshot: Snapshot, seed: int, dialect: Dialect) -> None:
        self.parameters = Parameters.draw(snapshot, seed)
        self.target = snapshot[self.parameters.table]
        self._templates = {"sql": _sql(dialect, self.target), "fs": _FS}

    def command(
        self, arm: ArmConfig, scenario: Scenario, number: int = 0, location: str = "{location}"
    ) -> Command | None:
        """None if the arm has no command for it. `number` says which write this is."""
        built_in = self._templates.get(arm.like or arm.name, {})
        template = arm.commands.get(scenario, built_in.get(scenario))
        if template is None:
            return None
        row = self.written_row(number)
        values = asdict(self.parameters) | {"values": f"({', '.join(map(literal, row))})"}
        values["location"] = location
        if scenario != "write":
            return Command(fill(template, values))
        stdin = "".join(render(Rows(self.target.schema.names, [[row]]), "csv"))
        return Command(fill(template, values | {"table": WRITE_TABLE}), stdin)

    def written_row(self, number: int) -> tuple[Value, ...]:
        """Each has a time of its own, because IoTDB overwrites a row of the same time."""
        return (self.parameters.time + number, self.parameters.device, 20.25 + number, 40.5, True)

    def write_table(self) -> Table:
        return self.target.with_rows(self.target.data.slice(0, 0)).renamed(WRITE_TABLE)
