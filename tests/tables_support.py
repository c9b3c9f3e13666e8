"""Small snapshots, and the commands suite without Snakemake."""

import shutil
from contextlib import chdir

import pandas as pd
import pyarrow as pa

from gatebench.config.tables import CommandsConfig, TablesConfig
from gatebench.report.commands import build_view
from gatebench.tables.basic import basic_fixture, permute
from gatebench.tables.commands.gate import run_gate
from gatebench.tables.commands.measure import run_measure
from gatebench.tables.commands.plan import FOLDER, GATE, MEASURE, Order, order_for
from gatebench.tables.commands.result import write_result
from gatebench.tables.loading import load_snapshot
from gatebench.tables.names import DEFAULT_SNAPSHOT, snapshot_folder
from gatebench.tables.snapshot import Snapshot, Table, write_snapshot
from support import missing

HOSTILE_TAG = """x'; DROP TABLE "t"; -- \\' | "東京", $(id)"""
SITES = ["north", "", None, "NULL", HOSTILE_TAG, "-n"]
FIELDS = ["level", "pulses", "open", "note"]


def awkward_snapshot():
    """Nulls in every tag and field, and strings that look like nulls, options and SQL."""
    rows = [
        {
            "time": 10 * step - 20,
            "site": site,
            "unit": unit,
            "level": None if (n := step * 7 + place * 3) % 4 == 0 else n / 8 - 2,
            "pulses": None if n % 5 == 0 or site == "NULL" else n - 9,
            "open": None if n % 3 == 0 else n % 2 == 0,
            "note": [None, "", "NULL", 'a,"b"\nc', " =1+1 | "][n % 5],
        }
        for step in range(6)
        for place, site in enumerate(SITES)
        for unit in ("u1", None)
        if (step + place + bool(unit)) % 3
    ]
    table = Table.of("readings", pa.Table.from_pylist(rows[::-1]), tags=["site", "unit"])
    return Snapshot("works", [table])


def psql_arm():
    if shutil.which("psql") is None:
        missing("postgres", "there is no psql on PATH")
    return {
        "name": "psql",
        "like": "sql",
        "program": ["psql", "-X", "--csv", "-q", "-v", "ON_ERROR_STOP=1", "-c", "{command}"],
        "env": {
            "PGHOST": "{host}",
            "PGPORT": "{port}",
            "PGUSER": "{user}",
            "PGPASSWORD": "{password}",
            "PGDATABASE": "{database}",
        },
    }


class Suite:
    """The stages that the rules call, in one folder."""

    def __init__(self, folder, arms=("sql", "fs"), tables=None, **commands):
        self.folder = folder
        tables = TablesConfig(arms=list(arms), **tables or {})
        method = CommandsConfig(**{"warmup": 1, "repeats": 3, "modes": ["connection"], **commands})
        self.order = Order(**order_for(7, tables, method))
        with chdir(folder):
            snapshot = permute(basic_fixture(7, devices=3, points=20), DEFAULT_SNAPSHOT)
            write_snapshot(snapshot, snapshot_folder(DEFAULT_SNAPSHOT))
            load_snapshot(DEFAULT_SNAPSHOT, tables)

    def gate(self):
        with chdir(self.folder):
            run_gate(self.order, GATE)

    def measure(self):
        with chdir(self.folder):
            run_measure(self.order, GATE, MEASURE)
            self.result = write_result(self.order, MEASURE, FOLDER)

    def run(self):
        self.gate()
        self.measure()
        return self

    def outcomes(self, arm):
        return {cell.scenario: cell.outcome for cell in self.result.cells if cell.arm == arm}

    def statuses(self, arm):
        return {scenario: outcome.status for scenario, outcome in self.outcomes(arm).items()}

    def csv(self, name):
        return pd.read_csv(self.folder / FOLDER / f"{name}.csv")

    def view(self):
        return build_view([self.folder / FOLDER / "result.json"])
