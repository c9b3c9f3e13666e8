"""The basic fixture: a target table, two decoys, and the six ways to name them."""

import numpy as np
import pyarrow as pa

from gatebench.tables.names import BASIC_DATABASE, BASIC_SNAPSHOTS, ROLES
from gatebench.tables.snapshot import Snapshot, Table

_FIELDS = {
    "target": ("temperature", "humidity", "status"),
    "no_humidity": ("temperature", "status"),
    "no_temperature": ("humidity", "status"),
}
_YEAR_START_MS = 1_767_225_600_000
_DAY_MS = 86_400_000
_NULL_SHARE = 0.05


def basic_fixture(seed: int, devices: int = 4, points: int = 1000) -> Snapshot:
    """Tables named by their role. Every device has a row at each of the same, uneven, times."""
    rng = np.random.default_rng([seed, 0])
    start = _YEAR_START_MS + rng.integers(300 * _DAY_MS)
    times = start + np.cumsum(rng.integers(500, 1500, points))
    names = [f"d{number:0{len(str(devices))}}" for number in range(1, devices + 1)]
    key = {"time": np.repeat(times, devices), "device": pa.array(names * points)}
    tables = []
    for number, role in enumerate(ROLES, start=1):
        readings = _readings(np.random.default_rng([seed, number]), devices * points)
        data = pa.table(key | {name: readings[name] for name in _FIELDS[role]})
        tables.append(Table.of(role, data, tags=["device"]))
    return Snapshot(BASIC_DATABASE, tables)


def permute(fixture: Snapshot, name: str) -> Snapshot:
    """The snapshot `basic-1` to `basic-6`. `facts["roles"]` gives each role's table."""
    roles = BASIC_SNAPSHOTS[name]
    tables = [fixture[role].renamed(table) for role, table in roles.items()]
    return Snapshot(fixture.database, tables, {"roles": roles})


def _readings(rng: np.random.Generator, rows: int) -> dict[str, pa.Array]:
    """Independent draws with no bounds, so no row and no extreme follows from the others."""
    drawn = {
        "temperature": rng.normal(rng.uniform(15, 30), 5, rows).round(2),
        "humidity": (100 * rng.beta(rng.uniform(4, 8), 6, rows)).round(2),
        "status": rng.random(rows) < rng.uniform(0.6, 0.8),
    }
    return {name: pa.array(v, mask=rng.random(rows) < _NULL_SHARE) for name, v in drawn.items()}
