"""The wordings that engines offer, and what each reuses from call to call."""

import pytest

from engines.stores import connected, engine_at, ids, load, reached, served
from gatebench.graph.engines.base import Wording
from gatebench.graph.queries import PROBE_ROWS, Query

OFFERED = {
    "duckdb": {"joins", "recursive"},
    "sqlite": {"joins", "recursive"},
    "postgres": {"joins", "recursive", "visited set"},
}


@pytest.mark.parametrize("name", OFFERED)
def test_every_wording_is_right(name, tmp_path):
    with served(name, tmp_path) as engine:
        load(engine)
        with connected(engine, for_queries=True):
            assert engine.wordings(Query("paths", 3)).keys() == OFFERED[name]
            for query in (Query(k, hops) for k in ("reach", "paths") for hops in (1, 3, 10, 11)):
                wordings = engine.wordings(query)
                assert engine.wording(query) in wordings.values()
                for wording in wordings.values():
                    assert ids(engine, wording.ids) == reached(query)
            assert len(engine.wordings(Query("prop_scan"))) == 1


@pytest.mark.parametrize("name", ["cte", "cte_bfs", "cte_trails", "age", "pggraph"])
def test_an_engine_that_stands_for_one_wording_offers_no_other(name, tmp_path):
    engine, query = engine_at(name, tmp_path), Query("reach", 2)
    assert engine.wordings(query) == {"": engine.wording(query)}


@pytest.mark.parametrize("name", OFFERED)
def test_a_subclass_gets_only_its_own_wording(name, tmp_path):
    engine = engine_at(name, tmp_path)
    for own in ({"wording": lambda *_: Wording("mine")}, {"traversal": lambda *_: "mine"}):
        plug_in = type("PlugIn", (type(engine),), own)(engine.site)
        assert [each.ids for each in plug_in.wordings(Query("paths", 2)).values()] == ["mine"]


def test_sqlites_joins_never_scan_the_edges(tmp_path):
    engine = engine_at("sqlite", tmp_path)
    load(engine)
    with connected(engine):
        text = engine.wordings(Query("reach", 3))["joins"].ids
        steps = [row[-1] for row in engine.bind(f"EXPLAIN QUERY PLAN {text}", 0)()]
    assert {step.split()[0] for step in steps if " edges " in f"{step} "} == {"SEARCH"}


def test_pggraph_can_stop_at_the_first_ids(tmp_path):
    query = Query("reach", 6)
    with served("pggraph", tmp_path) as engine:
        load(engine)
        with connected(engine, for_queries=True):
            first = ids(engine, engine.wording(query).first_ids)
    assert len(first) == PROBE_ROWS
    assert set(first) < set(reached(query))


class Spy:
    """A connection that notes what it is given to execute."""

    def __init__(self, db):
        self.db, self.executed = db, []

    def execute(self, statement, *values):
        self.executed.append(statement)
        return self.db.execute(statement, *values)

    def __getattr__(self, name):
        return getattr(self.db, name)


def test_duckdb_is_given_no_text_to_parse_on_the_clock(tmp_path):
    with connected(engine_at("duckdb", tmp_path)) as engine:
        engine.db = Spy(engine.db)
        call = engine.bind("SELECT $start + 1", 4)
        assert call() == call() == [(5,)]
        assert not any(isinstance(statement, str) for statement in engine.db.executed)


def test_ladybug_keeps_the_plan_of_a_query_without_parameters(tmp_path):
    with connected(engine_at("ladybug", tmp_path)) as engine:
        call = engine.bind("RETURN 1", 0)
        assert call() == call() == [[1]]
        assert [text for text, _ in engine.db._pybind_implicit_prepared_cache] == ["RETURN 1"]
