"""What gatebench itself costs in the graph suite. Needs PostgreSQL; takes about five minutes."""

import argparse
import random
import resource
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

from measuring import SNAKEMAKE, new_project, print_table, seconds_of

from gatebench.config.base import ServerChoice
from gatebench.config.graph import Dataset
from gatebench.graph.dataset.fixture import build_fixture
from gatebench.graph.dataset.generators import generate
from gatebench.graph.engines.base import Site
from gatebench.graph.engines.postgres import OnPostgres
from gatebench.graph.workload.oracle import build_oracle
from gatebench.measure.systems.loops import Samples, time_rounds
from gatebench.servers.access import open_server

Row = tuple[str, str, str]

DEGREE = 20


def timed(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


@contextmanager
def postgres(folder: Path) -> Iterator[OnPostgres]:
    with open_server("postgres", ServerChoice(), folder) as server:
        engine = OnPostgres(Site(folder, "gatebench", server.endpoint, {}, nodes=0, edges=0))
        engine.create()
        engine.connect(600)
        yield engine
        engine.close()


def timing_loop(folder: Path) -> Iterator[Row]:
    """Whole loops by the wall clock, so that what happens between samples counts too."""
    calls = 200
    with postgres(folder) as engine:
        call, cursor = engine.bind("SELECT 1", 0), engine.db.cursor()

        def bare() -> None:
            for _ in range(calls):
                cursor.execute("SELECT 1", prepare=True).fetchall()

        def ours() -> None:
            time_rounds([call], calls, Samples(latest={}))

        rounds = [
            {loop: timed(loop) for loop in random.sample([bare, ours], 2)} for _ in range(300)
        ]
    ratio = statistics.median(each[ours] / each[bare] for each in rounds)
    bare_us = statistics.median(each[bare] for each in rounds) / calls * 1e6
    figure = f"{ratio - 1:+.1%} on {bare_us:.0f} µs"
    yield "timing loop over a bare driver loop, `SELECT 1`", figure, "under 2%"


def generation(folder: Path) -> Iterator[Row]:
    nodes = 500_000

    def plain_loop() -> None:
        rng, edges = random.Random(1), []
        for source in range(nodes):
            for _ in range(round(rng.gauss(DEGREE, DEGREE / 4))):
                if (target := rng.randrange(nodes)) != source:
                    edges.append((source, target))

    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        peak_gb = fresh.submit(fixture_and_oracle_peak_gb, folder, nodes).result()
    ours = partial(generate, "random", nodes, DEGREE, 1)
    turns = [(timed(plain_loop), timed(ours)) for _ in range(5)]
    plain_s, ours_s = (statistics.median(side) for side in zip(*turns, strict=True))
    figure = f"{plain_s / ours_s:.1f}× faster ({ours_s:.2f} s against {plain_s:.2f} s)"
    yield "generating 10M edges, against a Python loop", figure, "5× or more"
    yield "peak memory of fixture and oracle, 10M edges", f"{peak_gb:.2f} GB", "under 1.5 GB"


def fixture_and_oracle_peak_gb(folder: Path, nodes: int) -> float:
    record = folder / "fixture.json"
    build_fixture(Dataset(name="large", nodes=[nodes], degree=DEGREE), 1, record)
    build_oracle(record, 5, 20, 1, folder / "oracle.parquet")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def loading(folder: Path) -> Iterator[Row]:
    graph = generate("random", 50_000, DEGREE, 1)
    with postgres(folder) as engine:
        ours_s = timed(partial(engine.load, graph))
        engine.db.execute("TRUNCATE edges")
        values = ",".join(map(str, zip(graph.src.tolist(), graph.dst.tolist(), strict=True)))
        insert_s = timed(partial(engine.db.execute, f"INSERT INTO edges VALUES {values}"))
    figure = f"{insert_s / ours_s:.1f}× faster ({ours_s:.2f} s against {insert_s:.2f} s)"
    yield "loading 1M edges with indexes, against one INSERT", figure, "3× or more"


def pipeline(folder: Path) -> Iterator[Row]:
    command = [*SNAKEMAKE, "--cores", "4", "reports/full.md"]
    project = new_project(folder / "default")
    whole_s = seconds_of(command, project)
    yield "the default run, all four suites", f"{whole_s:.0f} s", "under 300 s"
    graph_only = [*SNAKEMAKE, "--cores", "4", "reports/graph.md"]
    graph_s = seconds_of(graph_only, new_project(folder / "graph"))
    yield "the default run of the graph suite", f"{graph_s:.0f} s", "under 180 s"

    trivial = folder / "trivial"
    trivial.mkdir()
    rule = 'rule report:\n    output: "reports/full.md"\n    shell: "touch {output}"\n'
    (trivial / "Snakefile").write_text(rule)
    seconds_of(command, trivial)
    pairs = [(seconds_of(command, project), seconds_of(command, trivial)) for _ in range(9)]
    ours_s, trivial_s = (statistics.median(side) for side in zip(*pairs, strict=True))
    figure = f"{ours_s / trivial_s:.2f}× ({ours_s:.2f} s against {trivial_s:.2f} s)"
    yield "a run with nothing to do, against a trivial Snakefile", figure, "1.5× at most"


def main() -> None:
    parts = {part.__name__: part for part in (timing_loop, generation, loading, pipeline)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    rows: list[Row] = []
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            rows += parts[name](Path(folder))
    print_table(("what", "measured", "target"), rows)


if __name__ == "__main__":
    main()
