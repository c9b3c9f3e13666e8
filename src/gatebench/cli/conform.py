"""`gatebench conform SYSTEM`"""

import argparse

from gatebench.cli.options import add_configfile, chosen_config
from gatebench.config.graph import System
from gatebench.core.errors import GatebenchError, unknown
from gatebench.graph.conformance import conform
from gatebench.graph.engines.registry import ENGINES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("system", help="a system of the config, or the name of an engine")
    add_configfile(parser)


def run(arguments: argparse.Namespace) -> int:
    config = chosen_config(arguments)
    systems = {name: System(name=name, engine=name) for name in ENGINES.names()}
    systems |= {system.name: system for system in config.graph.systems}
    if arguments.system not in systems:
        raise GatebenchError(unknown("system", arguments.system, systems))
    system = systems[arguments.system]
    if (absent := ENGINES.readiness(system).absent) is not None:
        raise GatebenchError(f"{system.name} cannot be checked: {absent}")
    failures = 0
    for finding in conform(system, seed=config.seed):
        failures += finding.problem is not None
        said = f"FAIL  {finding.check}: {finding.problem}"
        print(said if finding.problem else f"ok    {finding.check}", flush=True)
    print(f"{system.name} {'does not conform' if failures else 'conforms'}")
    return 1 if failures else 0
