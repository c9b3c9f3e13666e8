"""The kill fault: SIGKILL a managed server under load, start it again, and see what it serves."""

import logging
import time
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path

import psutil

from gatebench.graph.gate import difference
from gatebench.graph.host import Host
from gatebench.graph.model import Ids
from gatebench.graph.oracle import Oracle
from gatebench.graph.outcomes import Errored, Failed, Failure, NotAttempted
from gatebench.graph.queries import Query
from gatebench.graph.receipts import GateReceipt, note_for_retry
from gatebench.graph.series import Series, rounded
from gatebench.graph.session import Session
from gatebench.graph.studies.crew import results, start_clients, together, warm_up
from gatebench.graph.studies.live import GatedSystem, open_sessions
from gatebench.graph.studies.records import Recovered, Recovery
from gatebench.servers.guard import server_process

logger = logging.getLogger(__name__)

LOAD_BEFORE_KILL_S = 1.0
PATIENCE_S = 300.0
_POLL_S = 0.01


class RecoveryOrder(GatedSystem):
    clients: int


def run_recovery(order: RecoveryOrder, file: Path) -> Recovery:
    passed = order.passed()
    query = next((query for query in passed if query.hops), None)
    outcome: Recovered | Failure = NotAttempted(not_attempted="no traversal passed the gate")
    if query is not None:
        try:
            targets = [order.target] * (order.clients + 1)
            with open_sessions(targets, order.query_timeout_s) as (watcher, *crew):
                outcome = _kill_and_watch(order, query, passed[query], watcher, crew)
        except Failed as failed:
            outcome = failed.failure
            if isinstance(outcome, Errored):
                note_for_retry(file, outcome.error)
    logger.info("%s after a kill: %s", order.target.system.name, outcome)
    recovery = Recovery(query=query and query.label, clients=order.clients, outcome=outcome)
    recovery.write(file)
    return recovery


def _kill_and_watch(
    order: RecoveryOrder, query: Query, series: Series, watcher: Session, crew: list[Session]
) -> Recovered:
    statements = GateReceipt.read(order.gate).cells[query.label].statements
    server, managed = server_process(order.target.store), watcher.server.managed
    assert statements is not None
    assert managed is not None
    start = series.starts[0]
    expected = Oracle.read(order.oracle).expected(query, start)

    warm_up(crew, series, order.warmup_budget_s)
    watcher.bulk(Host.disconnect)  # Its process is up already, so that its start is not timed.
    clients = start_clients(crew, series, time.monotonic(), 10 * LOAD_BEFORE_KILL_S)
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
        if reply := watcher.bulk(_try_to_ask, statements.gated, start, order.target.load_timeout_s):
            answered, ids = reply
            if (wrong := difference(ids, expected)) is None:
                first_right_s = rounded(answered - killed)
            elif settled:  # The server calls itself ready, so waiting will not help.
                problem = f"after the restart it {wrong}"
                break
        time.sleep(_POLL_S)
    wait([restart])
    wait(clients)

    problems = [problem] if first_right_s is None else []
    try:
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
    host: Host, text: str, start: int, timeout_s: float
) -> tuple[float, Ids | None] | None:
    """In the watcher's process: when the answer came and what it was, or None if it is down."""
    try:
        host.connect(timeout_s, prepare=True)
        ids, _ = host.ids(text, start)
    except host.expected_errors:
        return None
    return time.monotonic(), ids
