"""`gatebench doctor`"""

import argparse

from gatebench.cli.options import add_configfile, chosen_config
from gatebench.config.measuring import System
from gatebench.config.tables import BackendChoice
from gatebench.graph.engines import registry as graph
from gatebench.measure.systems.registry import Readiness, package
from gatebench.queries.engines import registry as queries
from gatebench.servers.access import probe
from gatebench.servers.base import Unavailable


def configure(parser: argparse.ArgumentParser) -> None:
    add_configfile(parser)


def run(arguments: argparse.Namespace) -> int:
    config = chosen_config(arguments)
    sections: dict[str, dict[str, Readiness]] = {}
    for kind, engines, listed in (
        ("query", queries.ENGINES, config.queries.systems),
        ("graph", graph.ENGINES, config.graph.systems),
    ):
        in_use = {system.engine for system in listed} | {system.name for system in listed}
        others = [System(name=name, engine=name) for name in engines.names() if name not in in_use]
        sections[f"{kind.title()} systems in the config"] = {
            system.name: engines.readiness(system) for system in listed
        }
        sections[f"Other {kind} engines, for `{engines.suite}.systems`"] = {
            system.name: engines.readiness(system) for system in others
        }
    sections["Tables backend"] = {config.tables.backend: _tables_backend(config.tables)}
    width = max(len(name) for states in sections.values() for name in states)
    print("\n\n".join(_table(title, states, width) for title, states in sections.items() if states))
    return 0


def _tables_backend(choice: BackendChoice) -> Readiness:
    try:
        if choice.backend == "duckdb":
            return Readiness(package("duckdb")())
        return Readiness(probe(choice.backend, choice).version)
    except Unavailable as reason:
        return Readiness(absent=str(reason))


def _table(title: str, states: dict[str, Readiness], width: int) -> str:
    lines = [title]
    for name, state in states.items():
        said = f"not ready  {state.absent}" if state.absent else f"ready      {state.version}"
        lines.append(f"  {name:{width}}  {said}")
    return "\n".join(lines)
