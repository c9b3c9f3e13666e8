"""The kept results behind a view: where each figure comes from, and what came before it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from gatebench.measure.history.archive import Ignored, Kept, Run
from gatebench.measure.history.merge import identity, merge
from gatebench.report import graph
from gatebench.report.measured.dataset import DatasetView, dataset_view
from gatebench.report.measured.view import SuiteView


@dataclass(frozen=True)
class Lineage:
    # By system: the run that its figures come from.
    sources: dict[str, Run]
    # By system: why a newer run did not replace that one.
    passed_over: dict[str, str]
    # Every kept run of this dataset on this machine, oldest first.
    history: list[Run]
    # By system and query: an earlier run that this cell comes from.
    earlier: dict[tuple[str, str], Run] = field(default_factory=dict)

    @property
    def runs(self) -> list[Run]:
        """Those that some figure comes from."""
        return list({r.file: r for r in (*self.sources.values(), *self.earlier.values())}.values())


@dataclass(frozen=True)
class Records:
    # By dataset id.
    lineages: dict[str, Lineage]
    ignored: list[Ignored]
    # Whether these are merged for `gatebench serve`, and not one pipeline's current results.
    served: bool

    @property
    def latest(self) -> datetime | None:
        sources = (each for lineage in self.lineages.values() for each in lineage.sources.items())
        timed = (run.result.timed_at(name) for name, run in sources if name in run.result.ran)
        return max(timed, default=None)


def current_records(view: SuiteView, kept: Kept) -> Records:
    histories = {identity(merged.result): merged.runs for merged in merge(kept.runs)}
    lineages = {}
    for dataset in view.datasets:
        result = dataset.result
        run = Run(Path(result.kept_as or dataset.file), result)
        history = histories.get(identity(result), [])
        lineages[dataset.id] = Lineage(dict.fromkeys(result.systems, run), {}, history)
    return Records(lineages, kept.ignored, served=False)


def merged_records(
    kept: Kept, view_of: Callable[[list[DatasetView]], SuiteView] = graph.view_of
) -> tuple[SuiteView, Records]:
    datasets, lineages = [], {}
    for merged in merge(kept.runs):
        dataset = dataset_view(merged.result, merged.runs[-1].file)
        datasets.append(replace(dataset, id=merged.id, name=merged.sweep))
        lineages[merged.id] = Lineage(
            merged.sources, merged.passed_over, merged.runs, merged.earlier
        )
    return view_of(datasets), Records(lineages, kept.ignored, served=True)
