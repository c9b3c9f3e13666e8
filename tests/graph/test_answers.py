"""The oracle against the definitions, and each engine against the oracle."""

from contextlib import ExitStack
from pkgutil import resolve_name

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatebench.config.base import ServerChoice
from gatebench.core.errors import GatebenchError
from gatebench.graph.dataset.generators import generate
from gatebench.graph.engines.base import Site
from gatebench.graph.engines.registry import engine_info
from gatebench.graph.queries import Query, queries_of
from gatebench.graph.workload.oracle import Oracle, choose_starts, solve
from gatebench.servers.access import open_server
from gatebench.servers.base import Endpoint
from graph_support import graph_of
from support import require_server

NODES = 7
QUERIES = queries_of(["reach", "classic"], [1, 2, 3, 5])
DIAMOND = [(0, 1), (0, 2), (1, 3), (2, 3)]
MOTIFS = [[], DIAMOND, [(0, 0)], [(0, 1), (0, 1)], [(i, (i + 1) % 5) for i in range(5)]]

node = st.integers(0, NODES - 1)
edge_lists = st.builds(
    list.__add__, st.sampled_from(MOTIFS), st.lists(st.tuples(node, node), min_size=1, max_size=9)
)


def trail_ends(edges, at, hops, used=()):
    for number, (src, dst) in enumerate(edges):
        if hops and src == at and number not in used:
            yield dst
            yield from trail_ends(edges, dst, hops - 1, (*used, number))


def by_definition(edges, query, start):
    if query.kind == "prop_scan":
        return list(range(NODES))
    ends = list(trail_ends(edges, start, query.hops))
    if query.kind == "out_edges":
        return sorted(ends)
    return sorted(set(ends) - ({start} if query.kind == "reach" else set()))


@given(edge_lists, node)
def test_the_oracle_agrees_with_enumerating_every_trail(edges, start):
    oracle = solve(graph_of(NODES, edges), [start], deepest=5)
    for query in QUERIES:
        assert oracle.expected(query, start).tolist() == by_definition(edges, query, start)


def test_the_oracle_handles_a_depth_of_100_000_and_survives_storage(tmp_path):
    solve(generate("chain", 100_010, 1, 0), [3, 100_009], 100_000).write(tmp_path / "oracle")
    oracle = Oracle.read(tmp_path / "oracle")
    assert oracle.expected(Query("reach", 100_000), 3).tolist() == list(range(4, 100_004))
    assert oracle.expected(Query("reach", 100_000), 100_009).size == 0


def test_seeded_starts_have_an_outgoing_edge():
    graph = graph_of(50, [(7, 1), (9, 1)])
    assert sorted(choose_starts(graph, 5, seed=3)) == [7, 9]


def test_starts_are_the_users_ids_and_not_our_numbers():
    graph = graph_of(["ann", "bo", "0"], [(0, 1)])
    assert choose_starts(graph, ["0", "bo"], seed=0) == [2, 1]
    with pytest.raises(GatebenchError, match="'cy', which is not a node"):
        choose_starts(graph, ["cy"], seed=0)


@pytest.fixture(params=["duckdb", "sqlite", "ladybug", "cte"])
def engine(request, tmp_path):
    info = engine_info(request.param)
    with ExitStack() as stack:
        endpoint = Endpoint()
        if info.server:
            require_server(info.server)
            quick = ServerChoice(settings={"fsync": False})
            endpoint = stack.enter_context(open_server(info.server, quick, tmp_path)).endpoint
        yield resolve_name(info.adapter)(Site(tmp_path, "test", endpoint, {}, NODES, 1))


def test_each_engine_agrees_with_the_oracle_on_small_graphs(engine):
    @settings(max_examples=15)
    @given(edge_lists, node)
    def check(edges, other_start):
        graph, starts = graph_of(NODES, edges), list({0, other_start})
        oracle = solve(graph, starts, deepest=5)
        engine.create()
        engine.connect(60)
        try:
            engine.load(graph)
            assert engine.read_back().content_hash() == graph.content_hash()
            for query in QUERIES:
                wording = engine.wording(query)
                for start in starts:
                    expected = oracle.expected(query, start).tolist()
                    assert sorted(id for (id,) in engine.bind(wording.ids, start)()) == expected
                    for counting in (wording.count, engine.counting(wording.ids)):
                        assert engine.bind(counting, start)()[0][0] == len(expected)
        finally:
            engine.close()

    check()
