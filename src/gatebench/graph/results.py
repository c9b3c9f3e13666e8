"""The graph suite's result file: the core's figures, and the graph that they are of."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Annotated, Self

from pydantic import Field, model_validator

from gatebench.core.record import Record
from gatebench.graph.dataset.records import Fixture, Reading
from gatebench.graph.orders import GraphSubject
from gatebench.graph.queries import parse_label
from gatebench.graph.workload.oracle import Oracle
from gatebench.measure.history.result_file import (
    Figures,
    Result,
    SystemFailed,
    SystemResult,
    differing,
)
from gatebench.measure.orders import Skipped

# Where a file records only the degree that came out, seeds alone move it by this much.
_DEGREE_TOLERANCE = 0.02


class Scale(Record):
    nodes: int
    edges: int | None = None
    avg_degree: float | None = None
    shape: str = "random"


class DatasetInfo(Record):
    id: str
    name: str
    fixture_hash: str
    degree: float | None = None
    seed: int | None = None
    reading: Reading | None = None
    starts: list[str]


class GraphSystem(SystemResult):
    load_edges_per_sec: int | float | None = None


class GraphResult(Result):
    suite = "graph"
    hallmark = "scale"
    sweep_traits = ("shape", "degree", "seed")

    scale: Scale
    dataset: DatasetInfo | None = None
    systems: Mapping[
        str, Annotated[Skipped | SystemFailed | GraphSystem, Field(union_mode="left_to_right")]
    ]

    @model_validator(mode="after")
    def _has_nodes(self) -> Self:
        if self.scale.nodes < 1:
            raise ValueError("its graph has no nodes")
        return self

    @property
    def names(self) -> tuple[str, str]:
        if self.dataset:
            return self.dataset.id, self.dataset.name
        return f"{self.scale.shape}-{self.scale.nodes}", self.scale.shape

    @property
    def size(self) -> int:
        return self.scale.nodes

    @property
    def labels(self) -> list[str]:
        return sorted(super().labels, key=_position)

    @property
    def traits(self) -> dict[str, object]:
        scale, dataset = self.scale, self.dataset
        # An older file has only the degree that came out, which is near the one that was asked for.
        degree = dataset.degree if dataset else scale.avg_degree and round(scale.avg_degree, 0)
        return {
            "shape": scale.shape,
            "degree": degree and f"{degree:g}",
            "seed": dataset and dataset.seed,
            "nodes": scale.nodes,
            "edges": scale.edges,
            "mean degree": scale.avg_degree,
            "fixture": dataset and dataset.fixture_hash[:16],
            "starts": dataset and " ".join(dataset.starts),
        }

    def is_main(self, label: str) -> bool:
        return label != "prop_scan"

    def cautions(self, baseline: Self) -> list[str]:
        if not self._extends_starts_of(baseline):
            return []
        assert baseline.dataset is not None
        return [
            f"the baseline has only the first {len(baseline.dataset.starts)} start nodes; "
            "set `starts` to that number, or store a new baseline"
        ]

    def _extends_starts_of(self, baseline: Self) -> bool:
        """The default was smaller when counts were timed, and such a baseline must still serve."""
        if not (baseline.dataset and self.dataset) or baseline.timed_form == self.timed_form:
            return False
        return set(baseline.dataset.starts) < set(self.dataset.starts)

    def differences_from(self, baseline: Self) -> list[str]:
        old, new = baseline.scale, self.scale
        facts: list[tuple[str, object, object]] = [
            ("scale", f"{old.nodes} nodes", f"{new.nodes} nodes"),
            ("shape", old.shape, new.shape),
        ]
        finer: list[tuple[str, object, object]] = []
        if baseline.dataset and self.dataset:
            was, now = baseline.dataset, self.dataset
            if was.degree and now.degree:
                facts.append(("degree", f"{was.degree:g}", f"{now.degree:g}"))
            finer.append(("fixture", was.fixture_hash[:16], now.fixture_hash[:16]))
            if not self._extends_starts_of(baseline):
                starts = (", ".join(sorted(each.starts)) for each in (was, now))
                finer.append(("start nodes", next(starts), next(starts)))
        degrees = [s.avg_degree or (s.edges and s.edges / s.nodes) for s in (old, new)]
        if degrees[0] and degrees[1]:
            alike = math.isclose(degrees[0], degrees[1], rel_tol=_DEGREE_TOLERANCE)
            if not alike and len(facts) == 2:
                facts.append(("degree", f"{degrees[0]:g}", f"{degrees[1]:g}"))
        # Whatever changes the graph changes its hash and starts too, which would only add noise.
        return differing(facts) or differing(finer)[:1]


def result_of(subject: GraphSubject, figures: Figures) -> GraphResult:
    fixture, oracle = Fixture.read(subject.fixture), Oracle.read(subject.oracle)
    fields = figures.model_dump()
    for query in subject.queries:
        sizes = [oracle.expected(query, start).size for start in oracle.starts]
        fields["correctness"][query.label] |= {"expected": sizes[0], "mean_rows": fmean(sizes)}
    for name, system in figures.ran.items():
        seconds = system.load_seconds
        fields["systems"][name]["load_edges_per_sec"] = seconds and round(fixture.edges / seconds)
    return GraphResult(
        **fields,
        scale=Scale(
            nodes=fixture.nodes,
            edges=fixture.edges,
            avg_degree=round(fixture.edges / fixture.nodes, 2),
            shape=fixture.shape,
        ),
        dataset=DatasetInfo(
            id=subject.id,
            name=subject.name,
            fixture_hash=fixture.content_hash,
            degree=fixture.degree,
            seed=fixture.seed,
            reading=fixture.reading,
            starts=oracle.start_names,
        ),
    )


def _position(label: str) -> tuple[bool, str, int]:
    query = parse_label(label)
    if query is None or query.workload is None:
        return True, label, 0
    return False, query.workload, query.hops
