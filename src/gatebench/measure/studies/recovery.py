"""The kill fault: SIGKILL a managed server under load, start it again, and see what it serves."""

import logging
import time
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from gatebench.core.retry import note_for_retry
from gatebench.core.stats import rounded
from gatebench.measure.cases import Case
from gatebench.measure.clock.series import Series
from gatebench.measure.orders import RecoveryOrder
from gatebench.measure.outcomes import Errored, Failed, Failure, NotAttempted
from gatebench.measure.receipts import GateReceipt
from gatebench.measure.studies.client_pool import results, start_clients, together, warm_up
from gatebench.measure.studies.gated import passed_cases
from gatebench.measure.studies.records import Recovered, Recovery
from gatebench.measure.systems.runner import Runner
from gatebench.measure.systems.session import Session, open_sessions
from gatebench.servers.guard import server_process

logger = logging.getLogger(__name__)

LOAD_BEFORE_KILL_S = 1.0
PATIENCE_S = 300.0
_POLL_S = 0.01


def run_recovery(order: RecoveryOrder, file: Path) -> Recovery:
    chosen = min(passed_cases(order), key=lambda each: not each[0].typical, default=None)
    outcome: Recovered | Failure = NotAttempted(not_attempted="no query passed the gate")
    if chosen is not None:
        try:
            targets = [order.target] * (order.clients + 1)
            with open_sessions(targets, order.query_timeout_s) as (watcher, *pool):
                outcome = _kill_and_watch(order, *chosen, watcher, pool)
        except Failed as failed:
            outcome = failed.failure
            if isinstance(outcome, Errored):
                note_for_retry(file, outcome.error)
    logger.info("%s after a kill: %s", order.target.system.name, outcome)
    recovery = Recovery(query=chosen and chosen[0].label, clients=order.clients, outcome=outcome)
    recovery.write(file)
    return recovery


def _kill_and_watch(
    order: RecoveryOrder, case: Case, series: Series, watcher: Session, pool: list[Session]
) -> Recovered:
    statements = GateReceipt.read(order.gate).cells[case.label].statements
    server, managed = server_process(order.target.store), watcher.server.managed
    assert statements is not None
    assert managed is not None
    question, patience_s = case.questions[0], order.target.load_timeout_s

    warm_up(pool, series, order.warmup_budget_s)
    watcher.bulk(Runner.disconnect)  # Its process is up already, so that its start is not timed.
    clients = start_clients(pool, series, time.monotonic(), 10 * LOAD_BEFORE_KILL_S)
    time.sleep(LOAD_BEFORE_KILL_S)
    if server is None or any(client.done() for client in clients):
        results(clients)
        raise Failed(Errored(error="the load ended before the kill"))

    killed = _kill(server)
    [restart] = together(lambda _: managed.restart(), 1)
    first_right_s, problem = None, "no answer"
    while first_right_s is None and time.monotonic() - killed < PATIENCE_S:
        settled = restart.done()
        if settled and (error := restart.exception()):
            problem = str(error)
            break
        if reply := watcher.bulk(_try_to_ask, statements.gated, question.argument, patience_s):
            answered, rows = reply
            if (wrong := question.answer.difference(rows)) is None:
                first_right_s = rounded(answered - killed)
            elif settled:  # The server calls itself ready, so waiting will not help.
                problem = f"after the restart it {wrong}"
                break
        time.sleep(_POLL_S)
    wait([restart])
    wait(clients)

    problems = [problem] if first_right_s is None else []
    try:
        watcher.connect()  # It asked on connections that the session does not know of.
        integrity = watcher.inspect().problems
        survived: bool | None = not integrity
    except Failed as failed:
        integrity, survived = [f"its data could not be read back: {failed}"], None
    return Recovered(
        first_right_answer_s=first_right_s,
        hash_survived=survived,
        problems=problems + integrity,
    )


def _kill(server: psutil.Process) -> float:
    processes = [server, *server.children(recursive=True)]
    killed = time.monotonic()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return killed


def _try_to_ask(
    runner: Runner, text: str, argument: Any, timeout_s: float
) -> tuple[float, Any] | None:
    """In the watcher's process: when the answer came and what it was, or None if it is down."""
    try:
        runner.connect(timeout_s, prepare=True)
        [reply] = runner.ask(text, argument).replies
    except runner.expected_errors:
        return None
    return time.monotonic(), reply
