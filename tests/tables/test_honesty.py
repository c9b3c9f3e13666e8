"""What a commands report says must be so: its winners, history, settings and blame."""

import sys
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

from gatebench.config.tables import BackendChoice
from gatebench.core.errors import GatebenchError
from gatebench.core.files import read_json
from gatebench.core.frames import write_parquet
from gatebench.core.stats import geometric_mean, interval_around
from gatebench.report.markdown import build_views, render
from gatebench.report.page import commands as page
from gatebench.tables.backends import open_backend
from gatebench.tables.commands import measure
from gatebench.tables.commands.plan import FOLDER, MEASURE
from gatebench.tables.commands.result import write_result
from gatebench.tables.names import receipt_file
from support import require_server
from tables_support import Suite, awkward_snapshot

LISTING = "name\nseries_a\nseries_b\nseries_c"


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measure, "busy_share", lambda: 0.9)
        tables = {"settings": {"memory_limit": "1GB", "threads": 1}}
        return Suite(tmp_path_factory.mktemp("busy"), tables=tables, repeats=5).run()


def report_of(suite):
    views = build_views({"commands": [suite.folder / FOLDER / "result.json"]})
    return render("report.md.j2", views=views)


def test_the_verdict_warns_of_a_busy_machine(busy):
    assert "up to 90% of its cores when the timing of sql and fs began" in report_of(busy)


def test_the_report_has_the_settings_as_the_engine_states_them(busy):
    assert "`memory_limit = 953.6 MiB`" in report_of(busy)
    assert "not read back" not in report_of(busy)
    with chdir(busy.folder):
        assert read_json(receipt_file("basic-1"))["settings"]["threads"] == "1"


def test_many_comparisons_of_equal_arms_name_no_winner_where_plain_intervals_would(busy, tmp_path):
    receipt = tmp_path / MEASURE.name
    receipt.write_bytes((busy.folder / MEASURE).read_bytes())
    samples = pd.read_parquet(busy.folder / MEASURE.with_suffix(".parquet"))
    random = np.random.default_rng(12)
    plain = named = 0
    for number in range(15):
        samples["wall_ms"] = random.lognormal(0, 0.3, len(samples))
        write_parquet(receipt.with_suffix(".parquet"), samples)
        with chdir(busy.folder):
            result = write_result(busy.order, receipt, tmp_path / str(number))
        named += any(each.winner for each in result.comparisons)
        timed = samples.query("not warmup and scenario != 'floor'")
        times = timed.pivot_table("wall_ms", ["scenario", "pair"], "arm")
        ratios = (times["fs"] / times["sql"]).groupby("scenario")
        intervals = [interval_around(geometric_mean(each), each) for _, each in ratios]
        plain += any(not low <= 1 <= high for low, high in intervals)
    assert named <= 1
    assert plain >= 4


def test_a_history_holds_runs_of_the_same_command_only(busy, tmp_path):
    def keep(name, command=None, program_hash=None):
        cells = [c.model_copy(update={"command": command or c.command}) for c in busy.result.cells]
        arms = [arm | {"program_hash": program_hash} for arm in busy.result.metadata.arms]
        about = busy.result.metadata.model_copy(
            update={"kept_as": str(tmp_path / name), "arms": arms}
        )
        run = busy.result.model_copy(update={"cells": cells, "metadata": about})
        run.write(tmp_path / name / "result.json")
        return run

    keep("1")
    keep("2", command="SELECT 2")
    keep("3", program_hash="another")
    history = page._read_history(keep("4").metadata, busy.view().commands)[
        "connection", "scan", "sql"
    ]
    assert [run.kept_as[-1] for run, _ in history] == ["4", "1"]


@pytest.mark.parametrize(
    ("backend", "setting", "found"),
    [
        ("duckdb", {"python_enable_replacements": True}, "the arms have `false`"),
        ("postgres", {"TimeZone": "Asia/Tokyo"}, "the arms have `UTC`"),
    ],
)
def test_a_setting_that_did_not_take_effect_stops_the_load(tmp_path, backend, setting, found):
    if backend != "duckdb":
        require_server(backend)
    [name] = setting
    with (
        open_backend(BackendChoice(backend=backend, settings=setting), tmp_path) as opened,
        pytest.raises(GatebenchError, match=f"`{name}: .*` did not take effect: {found}"),
    ):
        opened.load("works", awkward_snapshot())


def test_a_program_that_writes_is_charged_and_harms_no_other_arm(tmp_path):
    def opening(name, statement):
        script = f"import duckdb; duckdb.connect('{{location}}').execute({statement!r}); "
        program = [sys.executable, "-c", "{command}"]
        return {"name": name, "program": program, "commands": {"tables": script + listing}}

    listing = f"print({LISTING!r})"
    arms = [opening("drops", "DROP TABLE series_c"), opening("reads", "FROM series_c"), "sql"]
    suite = Suite(tmp_path, arms, scenarios=["tables"], modes=["process"], warmup=0, repeats=1)
    suite.run()
    assert "the command changed the snapshot" in suite.outcomes("drops")["tables"].reason
    assert [suite.statuses(arm)["tables"] for arm in ("reads", "sql")] == ["measured"] * 2
    assert not list(tmp_path.rglob(".copy-*"))
