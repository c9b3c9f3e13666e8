"""From the config to jobs: which exist, what each reads, and what makes it stale.

The Snakefile imports this, so it must stay light. A job's `order` is all that its script is told.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gatebench.config.graph import Dataset, GraphConfig, Queries, Sampling, System
from gatebench.core.errors import ConfigError
from gatebench.core.fingerprint import code_fingerprint, digest
from gatebench.core.retry import retry_stamp
from gatebench.graph.engines.info import EngineInfo
from gatebench.graph.engines.registry import engine_info
from gatebench.graph.paths import (
    CLIENTS,
    COMPARISON,
    DUEL,
    FIXTURE,
    GATE,
    KEPT,
    LOAD,
    MEASURE,
    ORACLE,
    RECOVERY,
    RESULT,
    STORE,
)
from gatebench.graph.queries import queries_of
from gatebench.graph.readers.source import locate
from gatebench.graph.resources import Needs, needs_of
from gatebench.servers.access import kind_module, probe
from gatebench.servers.base import Unavailable

Order = dict[str, Any]

_CLIENTS_AT_A_KILL = 2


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
        self.duels = {duel.name: duel for duel in config.duels}
        self._engines = {system.name: engine_info(system.engine) for system in config.systems}
        for name, system in self.systems.items():
            if self._engines[name].server is None and (system.path or system.server != "managed"):
                raise ConfigError(f"system {name}: {system.engine} is embedded, and has no server")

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

    def needs(self, dataset: str) -> Needs:
        return needs_of(self.config, self.datasets[dataset], self.source_files(dataset))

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

    def code(self, stage: str, *systems: str) -> str:
        """A stage's code and its engines', so that editing an adapter reruns that engine alone."""
        engines = [self._engines[system] for system in systems]
        adapters = [info.adapter.partition(":")[0] for info in engines]
        servers = [kind_module(info.server) for info in engines if info.server]
        return code_fingerprint(f"gatebench.graph.{stage}", *adapters, *servers)

    def gated_inputs(self, dataset: str, *systems: str) -> list[str]:
        """What a job needs to time these systems."""
        stores = [file for name in systems for file in self.store_inputs(dataset, name).values()]
        gates = [GATE.format(dataset=dataset, system=name) for name in systems]
        return [FIXTURE.format(dataset=dataset), ORACLE.format(dataset=dataset), *stores, *gates]

    def sides(self, duel: str) -> tuple[str, str]:
        return self.duels[duel].baseline, self.duels[duel].candidate

    def duel_order(self, dataset: str, duel: str) -> Order:
        sides = self.sides(duel)
        return {
            "duel": self.duels[duel].model_dump(exclude={"fails_regression"}),
            "targets": [self._target(dataset, self.systems[name]) for name in sides],
            "gates": [GATE.format(dataset=dataset, system=name) for name in sides],
            "seed": self.seed,
            "failures": self._failure_count(DUEL.format(dataset=dataset, duel=duel)),
            **self._study_order(dataset),
        }

    def clients_order(self, dataset: str, system: str) -> Order:
        return self._system_study_order(CLIENTS, dataset, system) | {
            "clients": self.config.clients,
            "duration_s": self.config.clients_duration_s,
            "arrival_rate": self.config.arrival_rate,
        }

    def recovery_order(self, dataset: str, system: str) -> Order:
        clients = max(self.config.clients, default=_CLIENTS_AT_A_KILL)
        return self._system_study_order(RECOVERY, dataset, system) | {"clients": clients}

    def baselines(self) -> list[str]:
        for file in map(Path, self.config.baseline or ()):
            if file.resolve().is_relative_to(Path(RESULT).parents[1].resolve()):
                problem = "is replaced by each run, which would then be compared with itself"
            elif not file.is_file():
                problem = "does not exist"
            else:
                continue
            raise ConfigError(
                f"the baseline {file} {problem}. Store one with `gatebench baseline RESULT`."
            )
        return self.config.baseline or []

    def comparison_order(self, dataset: str) -> Order:
        return {
            "baselines": self.config.baseline,
            "threshold": self.config.regression_threshold,
            "by_clock": self.config.regression_by_clock,
            "result": RESULT.format(dataset=dataset),
            "source": self.result_order(dataset),
            "kept": KEPT,
            "targets": {name: self._target(dataset, self.systems[name]) for name in self.present},
            "gates": {name: GATE.format(dataset=dataset, system=name) for name in self.present},
            "sampling": self._sampling,
            "failures": self._failure_count(COMPARISON.format(dataset=dataset)),
            **self._study_order(dataset),
        }

    def result_inputs(self, dataset: str) -> list[str]:
        receipts = [self._receipts(dataset, name).values() for name in self.present]
        duels = [self._duel_entry(dataset, duel).get("file") for duel in self.duels]
        return sorted({file for files in (*receipts, duels) for file in files if file})

    def result_order(self, dataset: str) -> Order:
        return {
            "id": dataset,
            "name": self.datasets[dataset].name,
            "fixture": FIXTURE.format(dataset=dataset),
            "oracle": ORACLE.format(dataset=dataset),
            "queries": self._queries(dataset),
            "systems": {name: self._entry(dataset, name) for name in self.systems},
            "duels": [self._duel_entry(dataset, duel) for duel in self.duels],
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

    def _study_order(self, dataset: str) -> Order:
        return {
            "oracle": ORACLE.format(dataset=dataset),
            "queries": self._queries(dataset),
            "query_timeout_s": self.config.query_timeout_s,
            "warmup_budget_s": self.config.warmup_budget_s,
        }

    def _system_study_order(self, record: str, dataset: str, system: str) -> Order:
        return {
            "target": self._target(dataset, self.systems[system]),
            "gate": GATE.format(dataset=dataset, system=system),
            **self._study_order(dataset),
            **self._staleness(record, dataset, system),
        }

    def _staleness(self, receipt: str, dataset: str, system: str) -> Order:
        failures = self._failure_count(receipt.format(dataset=dataset, system=system))
        return {"identity": self.readiness[system].identity, "failures": failures}

    def _failure_count(self, receipt: str) -> int:
        return self._failures.setdefault(receipt, retry_stamp(Path(receipt)))

    @cached_property
    def _failures(self) -> dict[str, int]:
        """As first seen in this run: Snakemake asks again after the job, to record the answer."""
        return {}

    def _receipts(self, dataset: str, system: str) -> dict[str, str]:
        stages = {"gate": GATE, "measure": MEASURE}
        if self.config.clients:
            stages["clients"] = CLIENTS
        managed = self._engines[system].server and self.systems[system].server == "managed"
        # Systems that share a store share a server, and it is killed once.
        if self.config.faults and managed and self.owner(system) == system:
            stages["recovery"] = RECOVERY
        files = {stage: f.format(dataset=dataset, system=system) for stage, f in stages.items()}
        return {"load": self.store_inputs(dataset, system)["load"], **files}

    def _duel_entry(self, dataset: str, duel: str) -> Order:
        entry = {"duel": self.duels[duel].model_dump()}
        for name in self.sides(duel):
            if absent := self.readiness[name].absent:
                return {**entry, "absent": f"{name} was skipped: {absent}"}
        return {**entry, "file": DUEL.format(dataset=dataset, duel=duel)}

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
