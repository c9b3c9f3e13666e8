"""From the config to jobs: which exist, what each reads, and what makes it stale.

The Snakefile imports this, so it must stay light. A job's `order` is all that its script is told.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gatebench.config.graph import Dataset, GraphConfig, Queries, Sampling, System
from gatebench.core.errors import ConfigError, unknown
from gatebench.core.fingerprint import code_fingerprint, digest
from gatebench.graph.engines.info import EngineInfo
from gatebench.graph.engines.registry import engine_info
from gatebench.graph.queries import queries_of
from gatebench.graph.readers.source import locate
from gatebench.graph.target import retry_marker
from gatebench.servers.access import kind_module, probe
from gatebench.servers.base import Unavailable

FIXTURE = "results/graph/{dataset}/fixture/fixture.json"
ORACLE = "results/graph/{dataset}/oracle.parquet"
STORE = "results/graph/{dataset}/systems/{system}/store"
LOAD = "results/graph/{dataset}/systems/{system}/load.json"
GATE = "results/graph/{dataset}/systems/{system}/gate.json"
MEASURE = "results/graph/{dataset}/systems/{system}/measure.json"
RESULT = "results/graph/{dataset}/result.json"
KEPT = "results/bench"

Order = dict[str, Any]


@dataclass(frozen=True)
class Readiness:
    """Either `version` and `identity`, or why the system is absent and how to get it."""

    version: str = ""
    identity: str = ""
    absent: str | None = None


def readiness(system: System) -> Readiness:
    info = engine_info(system.engine)
    try:
        library = info.library()
        if info.server is None:
            return Readiness(library, library)
        server = probe(info.server, system, info.needs)
    except Unavailable as reason:
        return Readiness(absent=str(reason))
    return Readiness(server.version, digest(library, server.identity))


class GraphPlan:
    def __init__(self, config: GraphConfig, seed: int) -> None:
        self.config = config
        self.seed = seed
        self.datasets: dict[str, Dataset] = dict(p for d in config.datasets for p in d.sweep())
        self.systems = {system.name: system for system in config.systems}
        self._engines = {system.name: engine_info(system.engine) for system in config.systems}
        for name, system in self.systems.items():
            if self._engines[name].server is None and (system.path or system.server != "managed"):
                raise ConfigError(f"system {name}: {system.engine} is embedded, and has no server")
        if config.reference is not None and config.reference not in self.systems:
            problem = unknown("system", config.reference, self.systems)
            raise ConfigError(f"config.graph.reference: {problem}")

    def check_runnable(self) -> None:
        if not (self.datasets and self.systems):
            raise ConfigError("config.graph: list at least one of `datasets` and of `systems`")
        for dataset in self.datasets:
            self.source_files(dataset)

    @cached_property
    def readiness(self) -> dict[str, Readiness]:
        """Looked up afresh in each run, so a system that appears or is upgraded is picked up."""
        return {name: readiness(system) for name, system in self.systems.items()}

    @property
    def present(self) -> list[str]:
        """An absent system has no jobs. Its notice goes straight into the result."""
        return [name for name, state in self.readiness.items() if state.absent is None]

    def owner(self, name: str) -> str:
        """The system whose store this one queries: itself, unless it can reuse another's."""
        reused = self._engines[name].reuses
        if reused is None:
            return name
        place = self._place(name)
        alike = [other for other in self.present if self._place(other) == place]
        lenders = [other for other in alike if self.systems[other].engine == reused]
        lenders += [other for other in alike if self._engines[other].reuses == reused]
        return next(iter(lenders), name)

    def source_files(self, dataset: str) -> list[str]:
        definition = self.datasets[dataset]
        return [str(file) for file in locate(definition).files] if definition.file else []

    def fixture_order(self, dataset: str) -> Order:
        definition = self.datasets[dataset]
        origin = definition.model_dump(exclude={"hops", "starts"}, exclude_defaults=True)
        seeded = definition.file is None and definition.shape in ("random", "powerlaw")
        return {"dataset": origin, "seed": self.seed if seeded else 0}

    def oracle_order(self, dataset: str) -> Order:
        definition = self.datasets[dataset]
        seed = self.seed if isinstance(definition.starts, int) else 0
        return {"starts": definition.starts, "deepest": max(definition.hops), "seed": seed}

    def store_inputs(self, dataset: str, system: str) -> dict[str, str]:
        owner = {"dataset": dataset, "system": self.owner(system)}
        return {"load": LOAD.format(**owner), "store": STORE.format(**owner)}

    def load_order(self, dataset: str, system: str) -> Order:
        # The wording of queries has no bearing on the store.
        plain = self.systems[system].model_copy(update={"queries": Queries()})
        return {"target": self._target(dataset, plain), **self._staleness(LOAD, dataset, system)}

    def gate_order(self, dataset: str, system: str) -> Order:
        return self._query_order(dataset, system) | self._staleness(GATE, dataset, system)

    def measure_order(self, dataset: str, system: str) -> Order:
        order = self._query_order(dataset, system) | self._staleness(MEASURE, dataset, system)
        return order | {"sampling": self._sampling}

    def code(self, stage: str, system: str) -> str:
        """A stage's code and one engine's, so that editing an adapter reruns that engine alone."""
        info = self._engines[system]
        server = [kind_module(info.server)] if info.server else []
        return code_fingerprint(f"gatebench.graph.{stage}", info.adapter.partition(":")[0], *server)

    def result_inputs(self, dataset: str) -> list[str]:
        receipts = [self._receipts(dataset, name).values() for name in self.present]
        return sorted({file for files in receipts for file in files})

    def result_order(self, dataset: str) -> Order:
        return {
            "id": dataset,
            "name": self.datasets[dataset].name,
            "fixture": FIXTURE.format(dataset=dataset),
            "oracle": ORACLE.format(dataset=dataset),
            "queries": self._queries(dataset),
            "systems": {name: self._entry(dataset, name) for name in self.systems},
            "reference": self.config.reference,
            "method": self._sampling | {"query_timeout_s": self.config.query_timeout_s},
        }

    @cached_property
    def _sampling(self) -> Order:
        return {key: getattr(self.config, key) for key in Sampling.model_fields}

    def _place(self, name: str) -> tuple[object, ...]:
        system = self.systems[name]
        return (system.server, system.path, system.connection, system.settings)

    def _queries(self, dataset: str) -> list[Order]:
        return list(map(asdict, queries_of(self.config.workloads, self.datasets[dataset].hops)))

    def _target(self, dataset: str, system: System) -> Order:
        info: EngineInfo = self._engines[system.name]
        return {
            "system": system.model_dump(exclude_defaults=True),
            "adapter": info.adapter,
            "server": info.server,
            "needs": info.needs,
            "fixture": FIXTURE.format(dataset=dataset),
            "store": self.store_inputs(dataset, system.name)["store"],
            "load_timeout_s": self.config.load_timeout_s,
        }

    def _query_order(self, dataset: str, system: str) -> Order:
        return {
            "target": self._target(dataset, self.systems[system]),
            "queries": self._queries(dataset),
            "query_timeout_s": self.config.query_timeout_s,
        }

    def _staleness(self, receipt: str, dataset: str, system: str) -> Order:
        marker = retry_marker(Path(receipt.format(dataset=dataset, system=system)))
        failures = self._failures.setdefault(marker, marker.exists() and marker.stat().st_size)
        return {"identity": self.readiness[system].identity, "failures": failures}

    @cached_property
    def _failures(self) -> dict[Path, int]:
        """As first seen in this run: Snakemake asks again after the job, to record the answer."""
        return {}

    def _receipts(self, dataset: str, system: str) -> dict[str, str]:
        return {
            "load": self.store_inputs(dataset, system)["load"],
            "gate": GATE.format(dataset=dataset, system=system),
            "measure": MEASURE.format(dataset=dataset, system=system),
        }

    def _entry(self, dataset: str, name: str) -> Order:
        if (absent := self.readiness[name].absent) is not None:
            return {"skipped": absent}
        system, owner = self.systems[name], self.owner(name)
        return {
            "adapter": system.engine,
            "server": system.server if self._engines[name].server else "embedded",
            "reuses": None if owner == name else owner,
            **self._receipts(dataset, name),
        }
