"""Finding and starting servers, whatever the user's shell holds and whichever release it is."""

import os
import sys
import zipfile
from dataclasses import replace

import pytest
import yaml

from engines.stores import connected, engine_at, ids, load, served
from gatebench.config.base import Connection, ServerChoice
from gatebench.core.errors import GatebenchError
from gatebench.core.workflow import shipped_workflow
from gatebench.servers import neo4j, neo4j_jvm, postgres
from gatebench.servers.access import probe
from gatebench.servers.base import Unavailable, setting_text
from gatebench.servers.process import GuardedProcess
from support import require_server

VARIABLES = {
    "PGSSLROOTCERT": "system",
    "PGSSLNEGOTIATION": "direct",
    "PGSERVICE": "long_gone",
    "PGTZ": "Pacific/Chatham",
}


def test_a_managed_postgres_ignores_the_users_variables(tmp_path, monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    with served("cte", tmp_path) as engine, postgres.connect(engine.site.endpoint) as db:
        assert db.execute("SHOW TimeZone").fetchone() != (VARIABLES["PGTZ"],)
    assert os.environ.items() >= VARIABLES.items()


def test_a_failed_start_shows_what_the_client_said(tmp_path):
    process = GuardedProcess([sys.executable, "-c", "import time; time.sleep(30)"], tmp_path)
    process.client_error = OSError("password refused")
    with pytest.raises(Unavailable, match="The client said: password refused"):
        process.wait_until(lambda: False, "A server", timeout_s=0)


def neo4j_release(home, version, main_class="Neo4jCommunity", java=17, rest=b""):
    (home / "lib").mkdir(exist_ok=True)
    compiled = b"\xca\xfe\xba\xbe\0\0" + (44 + java).to_bytes(2) + rest
    with zipfile.ZipFile(home / "lib" / f"neo4j-{version}.jar", "w") as jar:
        jar.writestr(zipfile.ZipInfo(f"org/neo4j/server/{main_class}.class"), compiled)
    return str(home)


def test_a_calendar_release_of_neo4j_has_its_own_main_class_and_java(tmp_path):
    require_server("neo4j")
    neo4j_release(tmp_path, "2025.10.1")
    assert neo4j_jvm.launch_of(tmp_path).main_class == "org.neo4j.server.Neo4jCommunity"
    with pytest.raises(Unavailable, match="Java 99 or later"):
        neo4j.KIND.find(neo4j_release(tmp_path, "2025.10.1", java=99))


@pytest.mark.parametrize("release", [("4.4.40", "CommunityEntryPoint"), ("2031.01.0", "Other")])
def test_a_neo4j_that_cannot_be_started_is_not_ready(release, tmp_path):
    with pytest.raises(Unavailable, match="cannot start the Neo4j"):
        neo4j.KIND.find(neo4j_release(tmp_path, *release))


def test_a_server_counts_by_its_content(tmp_path):
    require_server("neo4j")

    def identity(rest):
        return probe("neo4j", ServerChoice(path=neo4j_release(tmp_path, "5.26.1", rest=rest)))

    assert identity(b"a") == identity(b"a") != identity(b"b")


@pytest.mark.parametrize(
    ("kind", "needs", "names"),
    [
        ("postgres", ("age",), {"postgres", "age.control", "age.so"}),
        ("neo4j", (), {"java"}),
        ("iotdb", (), {"java"}),
        ("typedb", (), {"typedb_server_bin"}),
    ],
    ids=["age", "neo4j", "tsdb", "typedb"],
)
def test_an_installation_names_its_programs(kind, needs, names):
    found = require_server(kind, needs)
    assert {file.name for file in found.files} >= names
    assert not found.build


def test_neo4j_takes_the_account_from_either_variable(monkeypatch):
    monkeypatch.delenv("NEO4J_USER", raising=False)
    monkeypatch.setenv("NEO4J_USERNAME", "ada")
    assert neo4j.KIND.external(Connection()).user == "ada"


INDEXES = """\
SELECT count(*), count(DISTINCT (tablename, substring(indexdef FROM 'USING.*')))
FROM pg_indexes WHERE tablename IN ('Node', 'Edge')"""
# What AGE does for a new label, from 1.7.0.
OWN_INDEXES = """\
CREATE UNIQUE INDEX ON bench."Node" (id);
CREATE INDEX ON bench."Edge" (start_id);
CREATE INDEX ON bench."Edge" (end_id)"""


def test_age_keeps_its_own_indexes_and_needs_no_superuser_to_query(tmp_path):
    with served("age", tmp_path) as engine:
        copy_in = engine.copy_in

        def copy_into_indexed_tables(table, rows):
            if engine.db.execute(INDEXES).fetchone() == (0, 0):
                engine.db.execute(OWN_INDEXES)
            copy_in(table, rows)

        engine.copy_in = copy_into_indexed_tables
        load(engine)
        with connected(engine):
            assert engine.db.execute(INDEXES).fetchone() == (5, 5)
            engine.db.execute("CREATE USER reader PASSWORD 'reader' IN ROLE pg_read_all_data")
        account = replace(engine.site.endpoint, user="reader", password="reader", managed=False)
        reader = engine_at("age", tmp_path, account, {"age.enable_containment": False})
        with connected(reader, for_queries=True):
            assert ids(reader, reader.floor) == [1]
            # PostgreSQL took it before the library was loaded, and then dropped it in silence.
            with pytest.raises(GatebenchError, match="permission denied to set"):
                reader.settings()


def test_compose_tunes_every_postgres_as_a_managed_one():
    services = yaml.safe_load((shipped_workflow() / "envs/compose.yaml").read_text())["services"]
    tuning = {
        f"{name}={setting_text(value)}".replace("=false", "=off")
        for name, value in postgres.DEFAULT_SETTINGS.items()
    }
    for name in ("postgres", "age", "pggraph"):
        assert set(services[name]["command"].split()) >= tuning
