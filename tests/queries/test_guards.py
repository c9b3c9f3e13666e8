"""What a user's statement cannot do: pass unchecked, write, or fill the memory."""

import pytest

from gatebench.config.base import ServerChoice
from gatebench.core.errors import ConfigError
from gatebench.measure.outcomes import Measured
from gatebench.servers import postgres
from gatebench.servers.access import open_server
from queries.workbench import Workbench
from server_support import as_external
from support import require_server

NAMES = {
    "sql": "SELECT name FROM Person WHERE id = $person",
    "parameters": [{"person": 1}, {"person": 2}],
}
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.mark.parametrize("fault", ["WrongOnceWhenTimed", "ReusesItsList"])
def test_one_wrong_value_in_one_timed_call_voids_the_cell(tmp_path, fault):
    bench = Workbench(tmp_path, ["sqlite"], referees="sqlite", runs=8)
    bench.adapters["sqlite"] = fault
    cells = bench.run({"other": {"sql": "SELECT 2"}, "q": NAMES}).ran["sqlite"].queries
    assert cells["q"].void.startswith("when timed, with person = ")
    assert "unexpected ('Stale')" in cells["q"].void
    assert isinstance(cells["other"], Measured)


def test_a_statement_that_writes_is_an_error_and_harms_no_other_query(tmp_path):
    bench = Workbench(tmp_path, ["duckdb", "sqlite"])
    writing = dict.fromkeys(["duckdb", "sqlite"], "DELETE FROM KNOWS RETURNING a")
    queries = {
        "w": {"sql": "SELECT a FROM KNOWS", "overrides": writing},
        "q": {"sql": "SELECT a FROM KNOWS"},
    }
    result = bench.run(queries)
    assert [list(dict(system.queries["w"])) for system in result.ran.values()] == [["error"]] * 2
    assert (len(result.timings("q")), result.integrity_violations) == (2, 0)


def test_a_reply_without_end_is_stopped_and_recorded(tmp_path):
    require_server("postgres")
    engines = ["duckdb", "sqlite", "postgres"]
    bench = Workbench(tmp_path, engines, max_reply_rows=5000, max_reply_mb=1)
    wide = ENDLESS.format(f"'{'x' * 1000}'")
    queries = {
        "long": {"sql": "SELECT 1", "overrides": dict.fromkeys(engines, ENDLESS.format("i"))},
        "wide": {"sql": "SELECT 1", "overrides": dict.fromkeys(engines, wide)},
        "everywhere": {"sql": ENDLESS.format("i")},
        "after": {"sql": "SELECT 1"},
    }
    assert set(bench.gate(queries)["after"].values()) == {"right"}
    for engine in engines:
        assert "stopped at over 5,000 rows" in bench.reason(engine, "long")
        assert "stopped at over 1 MB" in bench.reason(engine, "wide")
    assert "stopped at over 5,000 rows" in bench.proofs.queries["everywhere"].problem


def test_an_engine_that_builds_its_whole_reply_first_is_stopped_by_its_memory(tmp_path):
    bench = Workbench(tmp_path, ["ladybug"], referees="duckdb", max_call_memory_mb=150)
    huge = "UNWIND range(1, 50000) AS a UNWIND range(1, 50000) AS b RETURN a + b"
    queries = {
        "huge": {"sql": "SELECT 1", "cypher": huge},
        "after": {"sql": "SELECT 1", "cypher": "RETURN 1"},
    }
    assert bench.gate(queries)["after"] == {"ladybug": "right"}
    assert "`max_call_memory_mb`" in bench.reason("ladybug", "huge")


def test_a_workload_without_tables_reads_the_user_s_own_server_and_creates_nothing(
    tmp_path, monkeypatch
):
    require_server("postgres")
    catalog = "SELECT datname::text FROM pg_database UNION ALL SELECT relname::text FROM pg_class"
    with (
        open_server("postgres", ServerChoice(), tmp_path / "theirs") as server,
        postgres.connect(server.endpoint) as theirs,
    ):
        theirs.execute("CREATE TABLE orders AS SELECT generate_series(1, 9) AS id")
        before = sorted(theirs.execute(catalog))
        systems = [as_external("postgres", server.endpoint, monkeypatch), "duckdb"]
        bench = Workbench(tmp_path / "ours", systems, tables=None, referees="postgres")
        counting = {
            "sql": "SELECT count(*) FROM orders WHERE id > $least",
            "parameters": {"least": 4},
        }
        writing = {"sql": "WITH gone AS (DELETE FROM orders RETURNING id) SELECT id FROM gone"}
        result = bench.run({"q": counting, "w": writing})
        assert sorted(theirs.execute(catalog)) == before
        assert theirs.execute("SELECT count(*) FROM orders").fetchone() == (9,)
        assert bench.answers()[0]["rows"] == [[5]]

        theirs.execute("DELETE FROM orders WHERE id = 9")
        assert bench.gate({"q": counting}) == {"q": {"postgres": "right"}}
        assert bench.answers()[0]["rows"] == [[4]]
    assert (list(result.timings("q")), list(result.timings("w"))) == (["postgres"], [])
    assert "server: external" in result.systems["duckdb"].skipped
    assert "Its hash is unknown" in bench.report()


def test_a_workload_without_tables_needs_an_external_server(tmp_path):
    with pytest.raises(ConfigError, match="has no `tables`"):
        Workbench(tmp_path, ["duckdb"], tables=None).prove({"q": {"sql": "SELECT 1"}})
