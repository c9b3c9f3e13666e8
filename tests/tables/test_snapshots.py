"""Snapshots, and using them by hand."""

import pandas as pd
import pytest

from gatebench.cli import main
from gatebench.config.tables import BackendChoice
from gatebench.core.errors import GatebenchError
from gatebench.core.files import read_json
from gatebench.servers.base import free_port
from gatebench.tables.backends import open_backend
from gatebench.tables.basic import basic_fixture, permute
from gatebench.tables.loading import load_snapshot
from gatebench.tables.names import BASIC_SNAPSHOTS, receipt_file, snapshot_folder
from gatebench.tables.plan import engine_identity, load_generation
from gatebench.tables.snapshot import Table, read_snapshot, write_snapshot
from support import require_server

FIXTURE = basic_fixture(1, devices=2, points=50)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_snapshot(permute(FIXTURE, "basic-1"), snapshot_folder("basic-1"))


def test_the_six_permutations_differ_only_in_which_name_plays_which_role():
    snapshots = [permute(FIXTURE, name) for name in BASIC_SNAPSHOTS]
    assert len({snapshot.content_hash for snapshot in snapshots}) == 6
    for snapshot in snapshots:
        for role, name in snapshot.facts["roles"].items():
            assert snapshot[name].content_hash == FIXTURE[role].content_hash


def test_the_seed_decides_the_content():
    assert basic_fixture(1, devices=2, points=50).content_hash == FIXTURE.content_hash
    assert basic_fixture(2, devices=2, points=50).content_hash != FIXTURE.content_hash
    assert FIXTURE["target"].data["temperature"].null_count


def test_the_hash_ignores_row_order_and_nothing_else():
    def hashed(times, notes):
        return Table.of("t", pd.DataFrame({"time": times, "note": notes})).content_hash

    assert hashed([1, 2], ["a", None]) == hashed([2, 1], [None, "a"])
    variants = (["a", None], ["a", ""], [None, "a"], ["ab", "c"], ["a", "bc"])
    assert len({hashed([1, 2], notes) for notes in variants}) == len(variants)


def test_a_swapped_parquet_file_is_noticed(project):
    folder = snapshot_folder("basic-1")
    other = permute(basic_fixture(2, devices=2, points=50), "basic-1")
    write_snapshot(other, snapshot_folder("other"))
    (snapshot_folder("other") / "series_a.parquet").replace(folder / "series_a.parquet")
    with pytest.raises(GatebenchError, match="has changed"):
        read_snapshot(folder)


@pytest.mark.parametrize(
    ("arm", "command", "code", "said"),
    [
        ("sql", "SELECT count(*) AS n FROM series_a", 0, "| 100 |"),
        ("fs", "tree /", 0, "/plant/series_c.meta"),
        ("fs", "find -name '*_b.*' -type f", 0, "/plant/series_b.csv"),
        ("fs", "stat series_a.csv", 0, "| 100 "),
        ("fs", "help tail", 0, "skip the last N rows"),
        ("fs", "haed series_a.csv", 2, "did you mean 'head'"),
        ("fs", "tail -f csv series_a.csv", 2, "See `help tail`"),
        ("fs", "cat -m temprature series_a.csv", 4, "did you mean 'temperature'"),
        ("sql", "DELETE FROM series_a", 3, "only reads"),
    ],
)
def test_exec_answers_or_says_why_not(project, capsys, arm, command, code, said):
    load_snapshot("basic-1", BackendChoice())
    assert main(["exec", "--arm", arm, command]) == code
    printed = capsys.readouterr()
    assert said in (printed.err if code else printed.out)


def test_exec_before_a_load_says_what_to_run(project, capsys):
    assert main(["exec", "--arm", "fs", "ls"]) == 2
    assert "snakemake results/tables/loads/basic-1" in capsys.readouterr().err


@pytest.mark.parametrize("backend", ["postgres", "iotdb"])
def test_an_absent_server_is_a_result(project, backend):
    connection = {"host": "127.0.0.1", "port": free_port()}
    choice = BackendChoice(backend=backend, server="external", connection=connection)
    load_snapshot("basic-1", choice)
    assert read_json(receipt_file("basic-1"))["skipped"]
    assert load_generation("basic-1", choice, engine_identity(choice)) == 0


def test_a_server_that_failed_to_start_gets_another_try(project):
    require_server("postgres")
    choice = BackendChoice(backend="postgres", settings={"work_mem": "plenty"})
    load_snapshot("basic-1", choice)
    assert "work_mem" in read_json(receipt_file("basic-1"))["skipped"]
    assert load_generation("basic-1", choice, engine_identity(choice)) == 1


def test_exec_starts_the_managed_server_and_drops_what_a_killed_job_left(project, capsys):
    require_server("postgres")
    choice = BackendChoice(backend="postgres")
    load_snapshot("basic-1", choice)
    with open_backend(choice) as backend:
        backend._create(".scratch-left", FIXTURE)
    asking = "SELECT count(*) FROM pg_database WHERE datname LIKE 'gatebench%'"
    assert main(["exec", "--arm", "sql", "--format", "csv", asking]) == 0
    assert capsys.readouterr().out == "count\n1\n"
