import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from gatebench.cli import main
from gatebench.config import load_config, parse_config
from gatebench.config.reference import reference
from gatebench.core.errors import ConfigError
from gatebench.core.workflow import shipped_workflow
from gatebench.graph.jobs import GraphJobs
from support import Project

CONFIGS = shipped_workflow() / "config"


@pytest.mark.parametrize("preset", sorted(CONFIGS.glob("*.yaml")), ids=lambda file: file.name)
def test_every_shipped_config_is_valid(preset):
    config = load_config(CONFIGS / "config.yaml", preset)
    assert GraphJobs(config.graph, config.seed).systems


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ({"rnus": 3}, "config.graph: unknown key 'rnus'; did you mean 'runs'?"),
        ({"datasets": [{"name": "g", "nodes": 9, "shape": "Gird"}]}, "did you mean 'grid'?"),
        ({"datasets": [{"name": "../g", "nodes": 90}]}, "becomes a folder name"),
        ({"datasets": [{"name": "g", "nodes": [90, 90]}]}, "'g-90' is listed 2 times"),
        ({"datasets": [{"name": "g"}]}, "give `nodes`"),
        ({"datasets": [{"name": "g", "file": "f", "nodes": 90}]}, "`nodes` applies only"),
        ({"datasets": [{"name": "g", "nodes": 10**9}]}, "less than or equal to 200000000"),
        ({"datasets": [{"name": "g", "nodes": 10**8, "degree": 99}]}, "past the limit"),
        ({"datasets": [{"name": "g", "nodes": 90, "hops": [10**7]}]}, "hops[0]"),
        ({"datasets": [{"name": "g", "nodes": 90, "starts": [True]}]}, "quote it"),
        ({"systems": ["cte", "CTE"]}, "listed 2 times"),
        ({"systems": [{"name": "cte", "connection": {"host": "h"}}]}, "`server: external`"),
        ({"systems": [{"name": "cte", "queries": {"reach": "SELECT 1"}}]}, "contain {start}"),
        ({"query_timeout_s": 0}, "greater than 0"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_its_remedy(graph, message):
    with pytest.raises(ConfigError) as refusal:
        parse_config({"graph": graph})
    assert message in str(refusal.value)


def test_a_password_in_the_config_is_refused_and_not_echoed():
    system = {"name": "cte", "server": "external", "connection": {"password": "hunter2"}}
    with pytest.raises(ConfigError, match="password_env") as refusal:
        parse_config({"graph": {"systems": [system]}})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph:\n  runs: 3\n  runs: 4\n", "line 3: `runs` is given twice"),
        ("graph:\n  datasets: [{name: g, nodes: 90, starts: [010]}]\n", "reads 010 as 8"),
        ("graph: [\n", "cannot read"),
    ],
)
def test_what_yaml_would_misread_is_refused(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        load_config(tmp_path / "config.yaml")


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    clean = CONFIGS / "config.yaml"
    (tmp_path / "saved.yaml").write_text(clean.read_text(), "utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "saved.yaml") == load_config(clean)


def test_init_never_overwrites_and_upgrade_keeps_the_config(tmp_path, capsys):
    project = Project(tmp_path, seed=7)
    (project / "Snakefile").write_text("# old")
    assert main(["init", str(tmp_path)]) == 2
    assert "--upgrade" in capsys.readouterr().err
    assert (project / "Snakefile").read_text() == "# old"

    assert main(["init", "--upgrade", str(tmp_path)]) == 0
    assert "rule all" in (project / "Snakefile").read_text()
    assert load_config(project / "config/config.yaml").seed == 7


def test_upgrade_keeps_a_copy_of_each_snakefile_that_it_replaces(tmp_path):
    snakefile = Project(tmp_path) / "Snakefile"
    thin = snakefile.read_bytes()
    own = [b"rule mine:\r\n    shell: 'true'\r\n", thin + b"# and one more line\n"]
    for content in (*own, thin):
        snakefile.write_bytes(content)
        assert main(["init", "--upgrade", str(tmp_path)]) == 0
        assert snakefile.read_bytes() == thin
    assert [copy.read_bytes() for copy in sorted(tmp_path.glob("Snakefile.before-upgrade*"))] == own


def test_a_new_project_holds_no_copy_of_the_rules(tmp_path):
    project = Project(tmp_path)
    assert "include: installed_rules()" in (project / "Snakefile").read_text()
    assert not {"rules", "scripts"} & {path.name for path in tmp_path.iterdir()}


def test_the_version_flag_prints_the_installed_version(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert stop.value.code == 0
    assert capsys.readouterr().out == f"gatebench {version('gatebench')}\n"


def test_reading_the_snakefile_imports_no_heavy_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "snakemake", "--list-rules"]
    done = subprocess.run(command, cwd=Project(tmp_path).folder, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert {"gatebench.graph.jobs", "gatebench.queries.jobs"} <= imported
    assert not imported & {"duckdb", "neo4j", "scipy", "openai", "pandas", "psycopg", "pyarrow"}


def test_a_choice_may_be_in_any_letter_case_and_a_name_keeps_its_own():
    dataset = {"name": "Grid", "nodes": 9, "shape": "GRID"}
    graph = {"datasets": [dataset], "systems": ["DuckDB"], "workloads": "Classic"}
    config = parse_config({"suites": ["Graph"], "graph": graph})
    assert (config.suites, config.graph.workloads) == (["graph"], ["classic"])
    assert [(d.name, d.shape) for d in config.graph.datasets] == [("Grid", "grid")]
    assert [(s.name, s.engine) for s in config.graph.systems] == [("DuckDB", "duckdb")]


def test_the_reference_is_current_and_explains_every_key():
    page = (shipped_workflow() / "docs/config.md").read_text()
    assert page == reference(), "run: python -m gatebench.config.reference > docs/config.md"
    assert not [row for row in page.splitlines() if row.endswith("|  |") and "| see " not in row]


def test_values_given_through_the_config_flag_are_those_of_a_file(tmp_path):
    project = Project(tmp_path, agent={"client": "openai", "model": "m", "label": "old"})
    with (project / "Snakefile").open("a") as snakefile:
        snakefile.write("\nprint(CONFIG.model_dump_json())\n")
    flags = [
        "agent={label: null, "
        "request: {temperature: 0, top_p: 0.5, store: false, stop: ['0', null]}}",
        "graph={baseline: null, arrival_rate: ~, systems: [{name: 1.10, engine: sqlite}]}",
    ]
    lines = project.run("--list-rules", "--config", *flags).splitlines()
    config = json.loads(next(line for line in lines if line.startswith("{")))
    request = {"temperature": 0, "top_p": 0.5, "store": False, "stop": ["0", None]}
    assert (config["agent"]["request"], config["agent"]["label"]) == (request, None)
    assert (config["graph"]["baseline"], config["graph"]["arrival_rate"]) == (None, None)
    assert config["graph"]["systems"][0]["name"] == "1.10"
