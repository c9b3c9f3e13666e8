"""Timing: the arms take turns, in a seeded random order, and every output is checked."""

import logging
import random
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gatebench.config.tables import Mode, Scenario
from gatebench.core.frames import write_parquet
from gatebench.core.machine import describe_machine, utc_now
from gatebench.core.retry import note_for_retry
from gatebench.servers.base import Unavailable
from gatebench.tables.commands.bench import Bench, Lane, open_bench
from gatebench.tables.commands.gate import spread_voids
from gatebench.tables.commands.plan import Order
from gatebench.tables.commands.records import Failure, Receipt, Verdict

logger = logging.getLogger(__name__)

_DTYPES = {"warmup": "bool", "wall_ms": "float", "exit_code": "Int64", "output_bytes": "Int64"}


class Sample(NamedTuple):
    mode: Mode
    scenario: Scenario
    arm: str
    pair: int
    # Where in its pair it ran, from 1.
    position: int
    warmup: bool
    status: str
    wall_ms: float | None
    exit_code: int | None
    output_bytes: int | None


def run_measure(order: Order, gate_file: Path, file: Path) -> None:
    gate = Receipt.read(gate_file)
    machine = describe_machine()
    skipped, verdicts = gate.skipped, []
    samples: list[Sample] = []
    if skipped is None:
        try:
            with open_bench(order) as bench:
                for mode, scenario in product(order.commands.modes, order.scenarios):
                    cell = [v for v in gate.verdicts if (v.mode, v.scenario) == (mode, scenario)]
                    verdicts += _time_scenario(bench, order, cell, samples)
            outage = bench.outage
        except Unavailable as reason:
            outage = skipped = str(reason)
            verdicts, samples = [], []
        if outage:
            note_for_retry(file, outage)
    verdicts = spread_voids(verdicts)
    failed = {(v.mode, v.scenario, v.arm) for v in verdicts if v.failure}
    proven = [
        s._replace(wall_ms=None) if (s.mode, s.scenario, s.arm) in failed else s for s in samples
    ]
    frame = pd.DataFrame(proven, columns=Sample._fields).assign(host=machine["host"])
    write_parquet(file.with_suffix(".parquet"), frame.astype(_DTYPES))
    Receipt(
        generated_at=utc_now(),
        machine=machine,
        skipped=skipped,
        parameters=gate.parameters,
        verdicts=verdicts,
    ).write(file)


def _time_scenario(
    bench: Bench, order: Order, gated: list[Verdict], samples: list[Sample]
) -> list[Verdict]:
    passed = {verdict.arm for verdict in gated if verdict.failure is None}
    if not passed:
        return gated
    mode, scenario = gated[0].mode, gated[0].scenario
    logger.info("timing %s (%s)", scenario, mode)
    with bench.lanes([arm for arm in order.arms if arm.name in passed], mode, scenario) as lanes:
        failures = _run_pairs(bench, order, lanes, samples)
    return [v.model_copy(update={"failure": v.failure or failures.get(v.arm)}) for v in gated]


def _run_pairs(
    bench: Bench, order: Order, lanes: list[Lane], samples: list[Sample]
) -> dict[str, Failure]:
    """An arm drops out at its first failure, so a slow command costs one timeout."""
    mode, scenario = lanes[0].mode, lanes[0].scenario
    warmup, pairs = order.commands.warmup, order.commands.warmup + order.commands.repeats
    rng = random.Random(f"{order.seed} {mode} {scenario}")
    failures: dict[str, Failure] = {}
    for pair in range(pairs):
        running = [lane for lane in lanes if lane.arm.name not in failures]
        for position, lane in enumerate(rng.sample(running, len(running)), start=1):
            attempt = bench.attempt(lane, pair)
            reply, failure = attempt.reply, attempt.failure
            if failure:
                failures[lane.arm.name] = failure
            samples.append(
                Sample(
                    mode,
                    scenario,
                    lane.arm.name,
                    pair=pair + 1,
                    position=position,
                    warmup=pair < warmup,
                    status=failure.status if failure else "ok",
                    wall_ms=reply.wall_ms if reply else None,
                    exit_code=reply.exit_code if reply else None,
                    output_bytes=len(reply.stdout.encode()) if reply else None,
                )
            )
    for lane in lanes if scenario == "write" else ():
        if lane.arm.name not in failures and (failure := bench.check_writes(lane, pairs)):
            failures[lane.arm.name] = failure
    return failures
