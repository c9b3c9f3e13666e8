import numpy as np
import pytest

from gatebench.config.graph import Dataset
from gatebench.graph.dataset.fixture import build_fixture
from gatebench.graph.dataset.generators import generate
from gatebench.graph.model import Graph
from graph_support import graph_of


def pairs(graph):
    return list(zip(graph.src.tolist(), graph.dst.tolist(), strict=True))


@pytest.mark.parametrize("shape", ["random", "powerlaw"])
def test_a_seed_fixes_the_graph_and_the_degree_is_as_asked(shape):
    graph = generate(shape, 5000, 8, seed=1)
    assert graph.content_hash() == generate(shape, 5000, 8, seed=1).content_hash()
    assert graph.content_hash() != generate(shape, 5000, 8, seed=2).content_hash()
    assert len(graph.edges) / 5000 == pytest.approx(8, rel=0.02)
    assert not np.any(graph.src == graph.dst)
    assert graph.dangling_edges() == 0


def test_random_degrees_are_about_normal_and_powerlaw_has_hubs():
    degrees = np.bincount(generate("random", 5000, 8, 1).src)
    assert np.mean(abs(degrees - 8) <= 4) > 0.95
    assert degrees.std() > 1
    assert np.bincount(generate("powerlaw", 5000, 8, 1).src).max() > 400


def test_a_chain_and_a_grid_have_exactly_their_edges():
    assert pairs(generate("chain", 4, 8, 0)) == [(0, 1), (1, 2), (2, 3)]
    assert pairs(generate("grid", 4, 8, 0)) == [(0, 1), (0, 2), (1, 3), (2, 3)]


def test_a_grid_is_rounded_to_a_square_and_stored_with_its_hash(tmp_path):
    [(id, dataset)] = Dataset(name="grid", shape="grid", nodes=1000).sweep()
    fixture = build_fixture(dataset, 0, tmp_path / "fixture.json")
    assert (id, fixture.nodes, fixture.edges) == ("grid-1024", 1024, 2 * 32 * 31)
    assert Graph.read(tmp_path).content_hash() == fixture.content_hash


def test_the_hash_ignores_row_order_and_nothing_else():
    graph = graph_of(["a", "bc"], [(0, 1), (1, 0)])
    shuffled = Graph(graph.nodes.take([1, 0]), graph.edges.take([1, 0]))
    assert shuffled.content_hash() == graph.content_hash()
    others = [
        graph_of(["ab", "c"], [(0, 1), (1, 0)]),
        graph_of(["a", "bc"], [(0, 1), (0, 1)]),
        graph_of(["a", "bc"], [(0, 1), (1, 0), (1, 0)]),
        Graph.from_rows([(0, 0, "a"), (1, 2, "bc")], [(0, 1), (1, 0)]),
    ]
    assert graph.content_hash() not in {other.content_hash() for other in others}
