"""The measure stage: have the core pair the arms that passed, and write down each call."""

import logging
import random
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gatebench.config.tables import Mode, Scenario
from gatebench.core.frames import write_parquet
from gatebench.core.machine import busy_share, describe_machine, utc_now
from gatebench.core.retry import note_for_retry
from gatebench.measure.contestant import Timed
from gatebench.measure.outcomes import Failed
from gatebench.measure.pairing import Side, take_turns
from gatebench.servers.base import Unavailable
from gatebench.tables.commands.gate import spread_voids
from gatebench.tables.commands.lanes import Lane, LiveBackend, open_live_backend
from gatebench.tables.commands.plan import Order
from gatebench.tables.commands.records import Failure, Receipt, Verdict
from gatebench.tables.plan import program_hashes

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
    machine, programs = describe_machine(), program_hashes(order.arms)
    skipped, verdicts = gate.skipped, []
    samples: list[Sample] = []
    busy = in_force = None
    if skipped is None:
        busy = busy_share()
        try:
            with open_live_backend(order) as live:
                in_force = live.read_settings()
                for mode, scenario in product(order.commands.modes, order.scenarios):
                    cell = [v for v in gate.verdicts if (v.mode, v.scenario) == (mode, scenario)]
                    verdicts += _time_scenario(live, order, cell, samples)
            outage = live.outage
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
        busy_share=busy,
        programs=programs,
        settings=in_force.values if in_force else None,
        unread_settings=in_force.unread if in_force else None,
    ).write(file)


def _time_scenario(
    live: LiveBackend, order: Order, gated: list[Verdict], samples: list[Sample]
) -> list[Verdict]:
    passed = {verdict.arm for verdict in gated if verdict.failure is None}
    if not passed:
        return gated
    mode, scenario = gated[0].mode, gated[0].scenario
    logger.info("timing %s (%s)", scenario, mode)
    with live.lanes([arm for arm in order.arms if arm.name in passed], mode, scenario) as lanes:
        failures = _run_pairs(live, order, lanes, samples)
    return [v.model_copy(update={"failure": v.failure or failures.get(v.arm)}) for v in gated]


def _run_pairs(
    live: LiveBackend, order: Order, lanes: list[Lane], samples: list[Sample]
) -> dict[str, Failure]:
    mode, scenario = lanes[0].mode, lanes[0].scenario
    warmup, pairs = order.commands.warmup, order.commands.warmup + order.commands.repeats
    cases = [live.scenarios.case(lane.arm, scenario, pairs) for lane in lanes]
    sides = [
        Side(lane, lane.statements(case).timed, case.timed or case.questions)
        for lane, case in zip(lanes, cases, strict=True)
    ]
    failures: dict[str, Failure] = {}
    rng = random.Random(f"{order.seed} {mode} {scenario}")
    for side, pair, position, outcome in take_turns(sides, range(pairs), rng):
        arm, reply = lanes[side].arm.name, lanes[side].reply
        if not isinstance(outcome, Timed):
            failures[arm] = Failure.of(outcome)
        samples.append(
            Sample(
                mode,
                scenario,
                arm,
                pair=pair + 1,
                position=position,
                warmup=pair < warmup,
                status=failures[arm].status if arm in failures else "ok",
                wall_ms=outcome.seconds * 1000 if isinstance(outcome, Timed) else None,
                exit_code=reply.exit_code if reply else None,
                output_bytes=len(reply.stdout.encode()) if reply else None,
            )
        )
    for lane in lanes:
        if scenario == "write" and lane.arm.name not in failures:
            try:
                live.scenarios.written(pairs).check(lane.read_back())
            except Failed as failed:
                failures[lane.arm.name] = Failure.of(failed.failure)
    return failures
