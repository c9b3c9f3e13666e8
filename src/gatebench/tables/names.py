"""What things are called, and where snapshots are kept. Light enough for the Snakefile."""

from itertools import permutations
from pathlib import Path

from gatebench.core.arm_names import BUILT_IN_ARMS as BUILT_IN_ARMS

ROOT = Path("results/tables")

BASIC = "basic"
BASIC_DATABASE = "plant"
BASIC_TABLES = ("series_a", "series_b", "series_c")
ROLES = ("target", "no_humidity", "no_temperature")

# For each permutation snapshot, the name of the table that plays each role.
BASIC_SNAPSHOTS = {
    f"{BASIC}-{number}": dict(zip(ROLES, names, strict=True))
    for number, names in enumerate(permutations(BASIC_TABLES), start=1)
}
DEFAULT_SNAPSHOT = f"{BASIC}-1"

SCENARIO_TITLES = {
    "floor": "floor",
    "point": "point lookup",
    "range": "time range",
    "head": "first rows",
    "scan": "full scan",
    "count": "count",
    "aggregate": "aggregate",
    "schema": "schema",
    "metadata": "table metadata",
    "tables": "list tables",
    "write": "write",
}


def fixture_of(snapshot: str) -> str:
    return BASIC if snapshot in BASIC_SNAPSHOTS else snapshot


def fixture_folder(fixture: str, root: Path = ROOT) -> Path:
    return root / "fixtures" / fixture


def snapshot_folder(snapshot: str, root: Path = ROOT) -> Path:
    return root / "snapshots" / snapshot


def load_folder(snapshot: str, root: Path = ROOT) -> Path:
    return root / "loads" / snapshot


def receipt_file(snapshot: str, root: Path = ROOT) -> Path:
    return load_folder(snapshot, root) / "load.json"


def store_file(snapshot: str, root: Path = ROOT) -> Path:
    return load_folder(snapshot, root).absolute() / "store.duckdb"


def access_file(snapshot: str, root: Path = ROOT) -> Path:
    return load_folder(snapshot, root) / "access.json"


def server_folder(backend: str, root: Path = ROOT) -> Path:
    return root / "servers" / backend


def holds_folder(backend: str, root: Path = ROOT) -> Path:
    """It has a file for each database on the server, with the snapshot's name in it."""
    return server_folder(backend, root) / "holds"
