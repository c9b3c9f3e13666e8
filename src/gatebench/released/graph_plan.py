"""`graph.plan` and `graph.paths`, for the rules that `gatebench init` used to copy."""

import inspect
from typing import Any

from gatebench.config.graph import GraphConfig
from gatebench.core.contents import files_hash
from gatebench.core.errors import ConfigError
from gatebench.graph import jobs
from gatebench.graph.engines.registry import ENGINES
from gatebench.measure.orders import SystemOrder
from gatebench.measure.resources import Needs
from gatebench.measure.systems.registry import Readiness
from gatebench.released import MOVED

Order = dict[str, Any]

_PATHS = jobs.PATHS
FIXTURE, ORACLE, STORE, LOAD = _PATHS.fixture, jobs.ORACLE, _PATHS.store, _PATHS.load
GATE, MEASURE, RESULT, KEPT = _PATHS.gate, _PATHS.measure, _PATHS.result, _PATHS.kept
DUEL, CLIENTS, RECOVERY, COMPARISON = (
    _PATHS.duel,
    _PATHS.clients,
    _PATHS.recovery,
    _PATHS.comparison,
)

readiness = ENGINES.readiness


class GraphPlan:
    """Its orders are plain mappings, in the shape that those rules' scripts take."""

    def __init__(self, config: GraphConfig, seed: int) -> None:
        _refuse_a_suite_without_rules()
        self._jobs = jobs.GraphJobs(config, seed)
        self.config, self.seed = config, seed
        self.datasets, self.duels = self._jobs.datasets, self._jobs.duels
        self.systems = {system.name: system for system in config.systems}

    @property
    def readiness(self) -> dict[str, Readiness]:
        return {name: self._jobs.readiness_of(name) for name in self._jobs.systems}

    @property
    def present(self) -> list[str]:
        return self._jobs.entrants("")

    def check_runnable(self) -> None:
        self._jobs.check_runnable()

    def owner(self, name: str) -> str:
        return self._jobs.owner(name)

    def source_files(self, dataset: str) -> list[str]:
        return self._jobs.source_files(dataset)

    def needs(self, dataset: str) -> Needs:
        return self._jobs.needs(dataset)

    def store_inputs(self, dataset: str, system: str) -> dict[str, str]:
        return self._jobs.store_inputs(dataset, system)

    def gated_inputs(self, dataset: str, *systems: str) -> list[str]:
        return self._jobs.gated_inputs(dataset, *systems)

    def result_inputs(self, dataset: str) -> list[str]:
        return self._jobs.result_inputs(dataset)

    def sides(self, duel: str) -> tuple[str, str]:
        return self._jobs.sides(duel)

    def baselines(self) -> list[str]:
        return self._jobs.baselines()

    def code(self, stage: str, *systems: str) -> str:
        return self._jobs.code(f"gatebench.{MOVED[f'graph.{stage}'][0]}", systems=systems)

    def fixture_order(self, dataset: str) -> Order:
        order = self._jobs.fixture_order(dataset).model_dump(exclude_defaults=True)
        return order | {"contents": files_hash(self.source_files(dataset))}

    def oracle_order(self, dataset: str) -> Order:
        return self._jobs.oracle_order(dataset).model_dump()

    def load_order(self, dataset: str, system: str) -> Order:
        target = self._jobs.target(dataset, system).model_dump(mode="json")
        return {"target": target, **self._staleness(LOAD, dataset, system)}

    def gate_order(self, dataset: str, system: str) -> Order:
        return self._flat(self._jobs.gate_order(dataset, system), GATE, dataset)

    def measure_order(self, dataset: str, system: str) -> Order:
        return self._flat(self._jobs.measure_order(dataset, system), MEASURE, dataset)

    def clients_order(self, dataset: str, system: str) -> Order:
        return self._flat(self._jobs.clients_order(dataset, system), CLIENTS, dataset)

    def recovery_order(self, dataset: str, system: str) -> Order:
        return self._flat(self._jobs.recovery_order(dataset, system), RECOVERY, dataset)

    def duel_order(self, dataset: str, duel: str) -> Order:
        order = self._jobs.duel_order(dataset, duel)
        sides = [self.gate_order(dataset, name) for name in self._jobs.sides(duel)]
        return {
            **{key: sides[0][key] for key in ("oracle", "queries", "query_timeout_s")},
            **order.model_dump(mode="json", exclude={"sides"}),
            "targets": [side["target"] for side in sides],
            "gates": [side["gate"] for side in sides],
            "failures": self._jobs.state(DUEL.format(dataset=dataset, duel=duel))[0],
        }

    def result_order(self, dataset: str) -> Order:
        order = self._jobs.result_order(dataset).model_dump(mode="json")
        subject: Order = order.pop("subject")
        return order | subject

    def comparison_order(self, dataset: str) -> Order:
        order = self._jobs.comparison_order(dataset).model_dump(mode="json", exclude={"systems"})
        systems = {name: self.measure_order(dataset, name) for name in self.present}
        source = self.result_order(dataset)
        return {
            **order,
            **{key: source[key] for key in ("oracle", "queries", "kept")},
            "source": source,
            "targets": {name: each["target"] for name, each in systems.items()},
            "gates": {name: each["gate"] for name, each in systems.items()},
            "query_timeout_s": source["method"]["query_timeout_s"],
            "sampling": {k: v for k, v in source["method"].items() if k != "query_timeout_s"},
            "failures": self._jobs.comparison_state(dataset),
        }

    def _flat(self, order: SystemOrder, receipt: str, dataset: str) -> Order:
        flat, name = order.model_dump(mode="json"), order.target.system.name
        cases = flat.pop("cases")
        flat["target"]["system"]["queries"] = {"reach": cases["own_reach"]}
        asked = {"oracle": cases["oracle"], "queries": cases["queries"]}
        return flat | asked | self._staleness(receipt, dataset, name)

    def _staleness(self, receipt: str, dataset: str, system: str) -> Order:
        failures, identity = self._jobs.state(
            receipt.format(dataset=dataset, system=system), system
        )
        return {"identity": identity, "failures": failures}


def _refuse_a_suite_without_rules() -> None:
    """The copied rules tell this module nothing of `suites`, so it looks in their namespace."""
    frame = inspect.currentframe()
    while frame and not frame.f_code.co_filename.endswith("graph.smk"):
        frame = frame.f_back
    rules = frame.f_globals if frame else {}
    asked = getattr(rules.get("CONFIG"), "suites", ())
    if "queries" in asked and "queries" not in rules.get("RESULTS", ()):
        raise ConfigError(
            "config.suites: this folder's rules are from before the queries suite. "
            "Run `gatebench init --upgrade .`, which keeps your config and results."
        )
