"""Which systems are there, what is said of those that are not, and what is never contacted."""

import json
from pathlib import Path

import pytest
import yaml

from gatebench.cli import main
from gatebench.config import DEFAULT_FILE, load_config
from gatebench.config.graph import System
from gatebench.core.errors import ConfigError
from gatebench.core.workflow import shipped_workflow
from gatebench.graph.engines.registry import BUILT_IN, ENGINES, engine_info
from gatebench.graph.jobs import GraphJobs
from server_support import AWKWARD_FOLDER, chain_bench, right_but, silent_listener, states
from support import Project, require_server

ROOT = shipped_workflow()


def preset(*names):
    return load_config(ROOT / DEFAULT_FILE, *(ROOT / "config" / name for name in names)).graph


def test_the_presets_name_real_engines_and_together_cover_them_all():
    used = {
        system.engine
        for names in ([], ["comparison.yaml"], ["deep.yaml"])
        for system in GraphJobs(preset(*names), seed=0).systems.values()
    }
    assert used == BUILT_IN.keys()
    assert "pggraph" not in {system.engine for system in preset().systems}


def test_compose_pins_every_image_and_publishes_on_loopback_only():
    for service in yaml.safe_load((ROOT / "envs/compose.yaml").read_text())["services"].values():
        assert any(map(str.isdigit, service["image"].partition(":")[2]))
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])


def test_the_variables_of_an_external_server_are_not_used_unasked(tmp_path, monkeypatch):
    require_server("postgres")
    with silent_listener() as listener:
        host, port = listener.getsockname()
        monkeypatch.setenv("PGHOST", host)
        monkeypatch.setenv("PGPORT", str(port))
        monkeypatch.setenv("NEO4J_URI", f"bolt://{host}:{port}")
        monkeypatch.setenv("TYPEDB_ADDR", f"{host}:{port}")
        main(["doctor"])
        assert states(chain_bench(tmp_path).run("cte")) == right_but()
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("engine", "variable"), [("cte", "PGPORT"), ("neo4j", "NEO4J_URI"), ("typedb", "TYPEDB_ADDR")]
)
def test_an_external_port_that_never_answers_gives_a_notice(engine, variable):
    with silent_listener() as listener:
        host, port = listener.getsockname()
        system = System(name=engine, server="external", connection={"host": host, "port": port})
        assert variable in ENGINES.readiness(system).absent


def test_doctor_gives_each_system_a_version_or_the_next_step(tmp_path, capsys):
    absent = [{"name": name, "path": "nowhere"} for name in ("cte", "neo4j", "age", "typedb")]
    (tmp_path / "c.json").write_text(json.dumps({"graph": {"systems": ["duckdb", *absent]}}))
    assert main(["doctor", "--configfile", str(tmp_path / "c.json")]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line}
    assert lines.keys() >= BUILT_IN.keys()
    assert " ready      duckdb 2." in lines["duckdb"]
    steps = {"cte": "install postgres", "neo4j": "install neo4j", "age": "postgresql-17-age"}
    for name, step in (steps | {"typedb": "typedb.com"}).items():
        assert "not ready" in lines[name]
        assert step in lines[name]


@pytest.mark.slow
def test_a_reusing_system_listed_alone_is_picked_up_once_its_server_is_there(tmp_path):
    binaries = require_server("postgres").home
    graph = {
        "datasets": [{"name": "g", "nodes": 30, "degree": 2, "hops": [2]}],
        "systems": [{"name": "cte_bfs", "path": "later"}],
        "blocks": 1,
    }
    project = Project(tmp_path / AWKWARD_FOLDER, suites=["graph"], graph=graph)
    result = Path("results/graph/g-30/result.json")

    def run():
        project.run(str(result))
        return json.loads((project / result).read_text())["systems"]["cte_bfs"]

    assert "later, does not exist: no PostgreSQL at later" in run()["skipped"]
    (project / "later").symlink_to(binaries)
    system = run()
    assert system["reuses"] is None
    assert system["queries"]["reach2hop"]["median_ms"] > 0


@pytest.mark.parametrize(
    ("target", "message"),
    [("no_such_module:ENGINE", "does not load"), ("json:dumps", "must be an EngineInfo")],
)
def test_a_broken_plugin_is_named(target, message, tmp_path, monkeypatch):
    record = tmp_path / "broken-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[gatebench.engines]\nbroken = {target}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ConfigError, match=message):
        engine_info("broken")
