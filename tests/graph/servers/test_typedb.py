"""A real TypeDB, where one has been installed by hand."""

import pytest

from gatebench.config.base import ServerChoice
from gatebench.config.graph import System
from gatebench.graph.engines.registry import ENGINES
from gatebench.measure.outcomes import Crashed, Failed
from gatebench.measure.systems.runner import Runner
from gatebench.measure.systems.session import Session, open_session
from gatebench.servers import typedb
from gatebench.servers.access import open_server
from gatebench.servers.guard import server_process
from server_support import PASSWORD_VARIABLE, as_external, chain_bench, gate_states, right_but
from support import require_server


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    require_server("typedb")
    return tmp_path_factory.mktemp("typedb")


@pytest.fixture(scope="module")
def server(folder):
    with open_server("typedb", ServerChoice(), folder) as running:
        yield running


@pytest.fixture
def external(server, monkeypatch):
    return as_external("typedb", server.endpoint, monkeypatch)


def test_it_listens_on_one_loopback_port(server, folder):
    sockets = server_process(folder).net_connections()
    listening = {tuple(each.laddr) for each in sockets if each.status == "LISTEN"}
    assert listening == {("127.0.0.1", server.endpoint.port)}


def test_a_database_that_gatebench_did_not_create_is_left_alone(server, external, tmp_path):
    bench = chain_bench(tmp_path)
    target = bench.target(external)
    with open_session(target, 1) as session, typedb.connect(server.endpoint) as driver:
        driver.databases.create(session.site.database)
        assert "gatebench did not create it" in bench.load(target).failure.error
        assert driver.databases.contains(session.site.database)


def test_a_wrong_password_says_what_to_check(external, monkeypatch):
    assert ENGINES.readiness(System.model_validate(external)).version.startswith("TypeDB")
    monkeypatch.setenv(PASSWORD_VARIABLE, "not-the-secret")
    assert "TYPEDB_PASSWORD" in ENGINES.readiness(System.model_validate(external)).absent


def test_a_killed_server_is_a_crash_and_is_restarted_with_its_data(server, folder, tmp_path):
    bench = chain_bench(tmp_path)
    session = Session(bench.target("typedb"), server, query_timeout_s=60)
    try:
        session.load()
        floor = session.query(Runner.describe).floor_query
        server_process(folder).kill()
        with pytest.raises(Failed) as failed:
            session.ask(floor, 0)
        assert isinstance(failed.value.failure, Crashed)
        assert session.is_loaded()
        assert gate_states(session, bench) == right_but()
    finally:
        session.kill()
