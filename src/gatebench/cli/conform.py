"""`gatebench conform SYSTEM`"""

import argparse

from gatebench.cli.options import add_configfile, chosen_config
from gatebench.config.graph import System
from gatebench.core.errors import GatebenchError, unknown
from gatebench.graph import conformance as graph_checks
from gatebench.graph.engines import registry as graph
from gatebench.queries import conformance as query_checks
from gatebench.queries.engines import registry as queries


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("system", help="a system of the config, or the name of an engine")
    parser.add_argument(
        "--suite",
        choices=("graph", "queries"),
        help="whose adapter to check (default: the graph suite's, if it has one of that name)",
    )
    add_configfile(parser)


def run(arguments: argparse.Namespace) -> int:
    config, wanted = chosen_config(arguments), arguments.system
    known = {
        engines.suite: {name: System(name=name, engine=name) for name in engines.names()}
        | {each.name: System(**dict(each)) for each in getattr(config, engines.suite).systems}
        for engines in (graph.ENGINES, queries.ENGINES)
        if arguments.suite in (None, engines.suite)
    }
    if (suite := next((suite for suite in known if wanted in known[suite]), None)) is None:
        raise GatebenchError(
            unknown("system", wanted, (name for each in known.values() for name in each))
        )
    system = known[suite][wanted]
    if (
        absent := (graph if suite == "graph" else queries).ENGINES.readiness(system).absent
    ) is not None:
        raise GatebenchError(f"{system.name} cannot be checked: {absent}")
    if suite == "graph":
        findings = graph_checks.conform(system, seed=config.seed)
    else:
        findings = query_checks.conform(system)
    failures = 0
    for finding in findings:
        failures += finding.problem is not None
        said = f"FAIL  {finding.check}: {finding.problem}"
        print(said if finding.problem else f"ok    {finding.check}", flush=True)
    print(f"{system.name} {'does not conform' if failures else 'conforms'}")
    return 1 if failures else 0
