"""`gatebench compare BASELINE CURRENT`"""

import argparse
from pathlib import Path

from gatebench.config.measuring import REGRESSION_THRESHOLD
from gatebench.core.errors import GatebenchError
from gatebench.measure.history.archive import read_result
from gatebench.measure.regression.comparison import compare
from gatebench.report.measured.descriptions import KINDS
from gatebench.report.regression import GateVerdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 0 for no regression, 1 for a regression, 2 if not comparable."
    parser.add_argument("baseline", type=Path, metavar="BASELINE")
    parser.add_argument("current", type=Path, metavar="CURRENT")
    parser.add_argument(
        "--threshold",
        type=float,
        default=REGRESSION_THRESHOLD,
        metavar="RATIO",
        help="a cell may be this many times its baseline (default: %(default)s)",
    )
    parser.add_argument(
        "--by-clock", action="store_true", help="do not allow for a change in the machine's speed"
    )


def run(arguments: argparse.Namespace) -> int:
    if not 1 < arguments.threshold < float("inf"):
        raise GatebenchError("--threshold is a ratio above 1, such as 1.2 for 20% slower")
    baseline, current = (
        read_result(file, *KINDS) for file in (arguments.baseline, arguments.current)
    )
    verdict = GateVerdict()
    comparison = compare(baseline, current, arguments.threshold, by_clock=arguments.by_clock)
    verdict.add_comparison(comparison)
    print(verdict.text)
    return verdict.exit_code
