"""No system runs without the indexes and parameters that its rivals have."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from gatebench.graph.dataset.generators import generate
from graph_support import Bench
from server_support import pages_of_one_hop, require_engine


def gated(folder, engine):
    bench = Bench(folder, generate("random", 300, 3, 1), [17], [2])
    target = bench.target(engine)
    bench.load(target)
    return target.store, {k: cell.statements.timed for k, cell in bench.gate(target).cells.items()}


@pytest.mark.parametrize("engine", ["cte", "age"])
def test_one_hop_touches_few_pages(tmp_path, engine):
    require_engine(engine)
    assert pages_of_one_hop(tmp_path, engine) < 50


@pytest.mark.parametrize(
    ("label", "index"), [("reach2hop", "edges_by_src"), ("prop_scan", "nodes_by_val")]
)
def test_sqlite_plans_with_its_indexes(tmp_path, label, index):
    store, timed = gated(tmp_path, "sqlite")
    with closing(sqlite3.connect(store / "graph.sqlite")) as db:
        plan = str(db.execute(f"EXPLAIN QUERY PLAN {timed[label]}", {"start": 17}).fetchall())
    assert index in plan
    assert "SCAN edges" not in plan


def test_duckdb_has_an_index_on_the_source_and_binds_the_start(tmp_path):
    store, timed = gated(tmp_path, "duckdb")
    assert "$start" in timed["reach2hop"]
    with duckdb.connect(store / "graph.duckdb", read_only=True) as db:
        indexes = db.sql("SELECT table_name, expressions FROM duckdb_indexes()").fetchall()
    assert indexes == [("edges", "[src]")]
