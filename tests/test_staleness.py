"""What a job depends on counts by its content, whatever its time stamp."""

import os
import subprocess
import sys

import pytest

from gatebench.core.machine import usable_cores
from support import Project, jobs_in

QUICK = {"runs": 2, "blocks": 2, "warmup_budget_s": 0.01, "cell_budget_s": 0.05}


def replace_unseen(file, old, new):
    """As `cp -p` of an older file of the same size would."""
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))
    os.utime(file, (1e9, 1e9))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    dataset = {"name": "g", "file": "edges.txt", "directed": True, "hops": [1]}
    graph = QUICK | {"datasets": [dataset], "systems": ["sqlite"]}
    project = Project(tmp_path_factory.mktemp("stale"), suites=["graph"], graph=graph)
    (project / "edges.txt").write_text("1 2\n2 3\n")
    project.run("results/graph/g/result.json")
    project.gatebench("baseline", "results/graph/g/result.json")
    project.configure(
        graph={"baseline": "results/bench/baseline.json", "regression_threshold": 1e3}
    )
    project.run("results/regression.json")
    return project


def test_a_new_time_stamp_alone_reruns_nothing(project):
    for file in ("edges.txt", "results/bench/baseline.json"):
        (project / file).touch()
    assert not project.planned("results/regression.json")


@pytest.mark.parametrize(
    ("file", "old", "new", "job"),
    [
        ("edges.txt", "2 3", "2 4", "graph_fixture g"),
        ("results/bench/baseline.json", '"runs": 2', '"runs": 3', "regression_compare g"),
    ],
)
def test_a_file_replaced_by_an_older_one_reruns_its_job(project, file, old, new, job):
    before = (project / file).read_text()
    replace_unseen(project / file, old, new)
    planned = project.planned("results/regression.json")
    (project / file).write_text(before)
    assert job in planned


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_another_machine_times_again(project):
    elsewhere = project.start(
        "--dry-run",
        "results/regression.json",
        preexec_fn=lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}),
    )
    assert "graph_measure g sqlite" in jobs_in(elsewhere.communicate()[0])


def printed_by(expression, folder):
    imports = (
        "from gatebench.core.fingerprint import *; from gatebench.measure.systems.registry import *"
    )
    command = [sys.executable, "-c", f"{imports}; print({expression})"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout


@pytest.mark.parametrize("edited", ["plug/helper.py", "plug/reach.sql", "beside.py", "beyond.py"])
def test_whatever_a_plug_in_s_adapter_imports_counts(tmp_path, edited):
    files = {
        "plug/__init__.py": "",
        "plug/adapter.py": "import os, beside\nfrom . import helper\n",
        "plug/helper.py": "# one",
        "plug/reach.sql": "-- one",
        "beside.py": "def f():\n    from beyond import x  # one",
        "beyond.py": "x = 'one'",
    }
    (tmp_path / "plug").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = printed_by("code_fingerprint('plug.adapter')", tmp_path)
    replace_unseen(tmp_path / edited, "one", "two")
    assert printed_by("code_fingerprint('plug.adapter')", tmp_path) != before


def test_a_library_rebuilt_under_the_same_version_is_another_engine(tmp_path):
    (tmp_path / "mydb-1.0.dist-info").mkdir()
    (tmp_path / "mydb-1.0.dist-info/METADATA").write_text("Name: mydb\nVersion: 1.0\n")
    (tmp_path / "mydb-1.0.dist-info/RECORD").write_text("_mydb.so,,\n")
    (tmp_path / "_mydb.so").write_text("one")
    engines = "Registry('s', 'none', {'e': EngineInfo('m:C', package('mydb'))})"
    identity = f"{engines}.readiness(System(name='e')).identity"
    before = printed_by(identity, tmp_path)
    replace_unseen(tmp_path / "_mydb.so", "one", "two")
    assert printed_by(identity, tmp_path) != before


def test_a_later_run_reads_a_file_again_only_if_it_was_touched(tmp_path):
    (tmp_path / ".snakemake").mkdir()
    (tmp_path / "big").write_text("one")
    script = (
        "import hashlib; from gatebench.core import contents; contents._SETTLED_NS = 0\n"
        "read = hashlib.file_digest\n"
        "hashlib.file_digest = lambda *a: print('read') or read(*a)\n"
        "print(contents.files_hash(['big']))"
    )

    def run():
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
        return done.stdout.decode().split()

    (first, hashed), again = run(), run()
    assert (first, again) == ("read", [hashed])
    replace_unseen(tmp_path / "big", "one", "two")
    assert hashed not in run()
