"""The commands suite on DuckDB, with faults planted in the arms."""

import csv
import sys
from contextlib import closing

import duckdb
import pytest

from gatebench.config import parse_config, read_yaml
from gatebench.core.errors import GatebenchError
from gatebench.core.workflow import shipped_workflow
from gatebench.tables.commands.records import Cell
from gatebench.tables.commands.result import compare, summarise
from gatebench.tables.interfaces.parsing import read_output
from gatebench.tables.names import store_file
from tables_support import Suite

LISTING = "name\nseries_a\nseries_b\nseries_c"


def program(name, words, command):
    return {"name": name, "program": [*words, "{command}"], "commands": {"tables": command}}


def test_a_planted_wrong_fs_answer_is_void_and_has_no_time(tmp_path):
    wrong = {
        "head": "head -n {rows} --offset 1 {table}.csv",
        "scan": "cat --offset 1 {table}.csv",
        "aggregate": "stats -m humidity {table}.csv",
        "write": "head {table}.csv",
    }
    suite = Suite(tmp_path, ["sql", {"name": "fs", "commands": wrong}], include_write=True).run()

    statuses = suite.statuses("fs")
    assert statuses == dict.fromkeys(statuses, "measured") | dict.fromkeys(wrong, "void")
    assert list(suite.statuses("sql").values()) == ["measured"] * 11
    assert suite.outcomes("fs")["scan"].reason == "it returned 59 rows, not 60"
    assert suite.view().headline.startswith("Gate failed: 4 wrong answers")
    samples, summary = suite.csv("results"), suite.csv("summary")
    assert not set(samples[samples["arm"] == "fs"]["scenario"]) & set(wrong)
    assert summary[summary["status"] == "void"]["median_ms"].isna().all()
    assert set(suite.csv("comparison")["scenario"]) == set(statuses) - {*wrong, "floor"}
    assert set(samples[samples["scenario"] == "point"].query("arm == 'fs'")["pair"]) == {1, 2, 3, 4}
    assert set(samples.query("arm == 'fs'")["position"]) == {1, 2}


def test_one_arm_alone_is_timed_both_ways_and_compared_with_nothing(tmp_path):
    suite = Suite(
        tmp_path, ["fs"], scenarios=["point"], modes=["connection", "process"], warmup=0, repeats=1
    ).run()
    assert list(suite.csv("summary")["status"]) == ["measured"] * 4
    assert suite.csv("comparison").empty
    assert suite.view().passed


def test_the_report_says_why_nothing_can_be_concluded(tmp_path):
    arms = ["sql", "fs", program("mine", ["echo"], LISTING)]
    view = Suite(tmp_path, arms, scenarios=["tables"], repeats=1).run().view()
    assert view.problems[0].startswith("mine did not run")
    assert "one pair cannot tell fs from sql" in view.findings[0]


def test_each_way_in_which_a_program_fails_is_a_result(tmp_path):
    seen = tmp_path / "seen"
    arms = [
        program("right", ["echo"], LISTING),
        program("fails", ["sh", "-c"], "echo broken >&2; exit 7"),
        program("slow", ["sleep"], "600"),
        program("absent", ["no-such-program"], "ls"),
        program("endless", ["yes"], "row"),
        program("fickle", ["sh", "-c"], f"[ -e {seen} ] && echo name || echo '{LISTING}'; >{seen}"),
        program("formula", ["echo"], "=1+1"),
    ]
    suite = Suite(
        tmp_path, arms, scenarios=["tables"], modes=["process"], timeout_s=2, max_output_mb=0.1
    ).run()

    outcomes = {arm["name"]: suite.outcomes(arm["name"])["tables"] for arm in arms}
    assert outcomes.pop("right").status == "measured"
    assert {name: (each.status, each.reason) for name, each in outcomes.items()} == {
        "fails": ("error", "exit code 7: broken"),
        "slow": ("timeout", "no answer within 2 s"),
        "absent": ("error", "exit code 1: cannot run no-such-program: No such file or directory"),
        "endless": ("error", "it printed over 0.1 MB (`commands.max_output_mb`)"),
        "fickle": ("void", "it returned 0 rows, not 3"),
        "formula": ("void", "it returned 0 rows, not 3"),
    }
    assert set(suite.csv("results").dropna(subset="wall_ms")["arm"]) == {"right"}
    with (tmp_path / "results/commands/summary.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_a_value_changed_after_the_gate_stops_the_timing(tmp_path):
    suite = Suite(tmp_path, scenarios=["schema"])
    suite.gate()
    with closing(duckdb.connect(store_file("basic-1", tmp_path / "results/tables"))) as store:
        store.execute("UPDATE series_c SET humidity = 1.25 WHERE rowid = 41")
    with pytest.raises(GatebenchError, match="has changed: the content hash of series_c"):
        suite.measure()
    assert not (tmp_path / "results/commands/results.csv").exists()


def test_a_program_gets_none_of_the_users_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "administrator")
    script = f"import os; assert 'PGPASSWORD' not in os.environ; print({LISTING!r})"
    arms = [program("mine", [sys.executable, "-S", "-c"], script)]
    suite = Suite(tmp_path, arms, scenarios=["tables"], modes=["process"]).run()
    assert suite.statuses("mine")["tables"] == "measured"


@pytest.mark.parametrize(
    ("ratios", "winner"),
    [([2, 2.1, 1.9], "sql"), ([0.5, 0.55, 0.45], "fs"), ([0.5, 3, 2], None), ([9], None)],
)
def test_a_winner_is_named_only_where_the_interval_excludes_one(ratios, winner):
    outcome = summarise([1], 0)
    sql, fs = (
        Cell(mode="process", scenario="scan", arm=arm, command="", outcome=outcome)
        for arm in ("sql", "fs")
    )
    assert compare(sql, fs, ratios).winner == winner


def test_a_summary_has_the_textbook_values():
    timing = summarise(range(101), 0)
    assert (timing.mean_ms, timing.median_ms, timing.p95_ms, timing.p99_ms) == (50, 50, 95, 99)
    assert timing.ops_per_s == 20


def test_the_iotdb_cli_preset_is_a_valid_config():
    preset = parse_config(read_yaml(shipped_workflow() / "config/iotdb-cli.yaml"))
    sql, fs = preset.tables.arms
    assert (sql.like, "filesystem" in fs.program) == ("sql", True)
    assert set(fs.commands) == {"floor", *preset.commands.scenarios}


def test_a_header_that_is_printed_again_on_each_page_is_no_row():
    page = "+----+\n|name|\n+----+\n|name|\n|null|\n+----+\n"
    found = read_output(
        f"Msg: done\n{page}{page}".replace("|name|\n|null", "|   a|\n|null"), "table", "null"
    )
    assert found.rows == [["a"], [None]] * 2
    assert read_output(page, "table", "null").rows == [["name"], [None]]
