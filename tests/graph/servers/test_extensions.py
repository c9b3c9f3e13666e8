"""What is particular to the PostgreSQL extensions."""

import pytest

from gatebench.graph.dataset.generators import generate
from gatebench.graph.queries import Query
from gatebench.measure.systems.runner import Runner
from gatebench.measure.systems.session import open_session
from gatebench.servers import postgres
from graph_support import Bench
from server_support import chain_bench, require_engine, right_but, states


@pytest.mark.parametrize(
    ("engine", "damage", "problem"),
    [
        ("age", """DELETE FROM bench."Node" WHERE ctid = '(0,6)'""", "lack a node"),
        ("ontological", "DELETE FROM og_data.og_adj WHERE dir = 'i'", "missing_adjacency"),
        ("ontological_reach", "DELETE FROM og_data.og_edge", "dangling_adjacency"),
    ],
)
@pytest.mark.slow
def test_damage_that_no_answer_shows_voids_that_system_alone(engine, damage, problem, tmp_path):
    require_engine(engine)
    bench = chain_bench(tmp_path)
    target = bench.target(engine)
    assert bench.load(target).integrity.violations == 0
    assert states({k: cell.verdict for k, cell in bench.gate(target).cells.items()}) == right_but()
    with (
        open_session(target, 60) as session,
        postgres.connect(session.server.endpoint, dbname=session.site.database) as db,
    ):
        db.execute(damage)

    assert all(problem in cell.void for cell in bench.measure(target).cells.values())
    bench.run("sqlite")
    result = bench.result()
    assert result.integrity_violations > 0
    assert set(result.timings("reach2hop")) == {"sqlite"}


@pytest.mark.parametrize(
    ("engine", "function"), [("ontological", "og_reach("), ("ontological_no_rewrite", "og_vlp(")]
)
def test_ontological_s_rewrite_is_on_or_off_as_the_name_says(engine, function, tmp_path):
    require_engine(engine)
    bench = Bench(tmp_path, generate("random", 100, 8, seed=0), [0], [5])
    with open_session(bench.target(engine), 60) as session:
        session.load()
        statements = session.query(Runner.statements, (Query("reach", 5), None))
        with postgres.connect(session.server.endpoint, dbname=session.site.database) as db:
            for statement in (statements.gated, statements.timed):
                cypher = statement.split("$$")[1].replace("{start}", "0")
                [(plan,)] = db.execute("SELECT og_cypher_sql('bench', %s)", [cypher])
                assert function in plan


def test_each_of_pggraph_s_figures_comes_with_its_probe(tmp_path):
    require_engine("pggraph")
    cells = Bench(tmp_path, generate("random", 100, 8, seed=0), [0], [1, 3]).run("pggraph")
    assert all(cell.probe_ms for cell in cells.values())
