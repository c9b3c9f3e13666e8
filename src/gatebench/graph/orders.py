"""What the graph suite's jobs are told, besides the core's orders."""

from pathlib import Path

from gatebench.config.graph import Dataset
from gatebench.core.record import Record
from gatebench.graph.queries import Query
from gatebench.measure.orders import Recipe

DRIVER = "gatebench.graph.workload.driver:GraphDriver"


class FixtureOrder(Record):
    dataset: Dataset
    seed: int


class OracleOrder(Record):
    starts: int | list[str]
    deepest: int
    seed: int
    # The starts open with those that this smaller count would give.
    drawn_first: int | None = None


class GraphCases(Recipe):
    builder = "gatebench.graph.workload.cases:cases_of"

    oracle: Path
    queries: list[Query]
    # The system's own wording, if it has one.
    own_reach: str | None = None


class GraphSubject(Recipe):
    builder = "gatebench.graph.results:result_of"

    id: str
    name: str
    fixture: Path
    oracle: Path
    queries: list[Query]
