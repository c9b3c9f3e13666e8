"""Several clients at work on one query, each in a process of its own. Every answer is checked."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gatebench.core.machine import usable_cores
from gatebench.core.stats import rounded
from gatebench.measure.clock.series import Series
from gatebench.measure.contestant import check_in_time, check_replies
from gatebench.measure.outcomes import Failed, Void
from gatebench.measure.studies.client_loop import Driven, Shift, drive
from gatebench.measure.studies.records import Served
from gatebench.measure.systems.session import Session

Result = TypeVar("Result")

# Time for every client to get its order, so that all begin together.
_LEAD_S = 0.05


def warm_up(sessions: Sequence[Session], series: Series, budget_s: float) -> None:
    def warm(client: int) -> None:
        replace(series, warmups={}).warm_up(sessions[client], 0, budget_s)

    # One by one, since a queue of connections says nothing about queries.
    for session in sessions:
        session.connect()
    results(together(warm, len(sessions)))


def serve(
    sessions: Sequence[Session], series: Series, duration_s: float, arrival_rate: float | None
) -> tuple[Served, NDArray[np.float64]]:
    begin = time.monotonic() + _LEAD_S
    runs = results(start_clients(sessions, series, begin, duration_s, arrival_rate))
    ms = np.concatenate([run.latencies_s for run in runs]) * 1000
    answered = sum(len(run.replies) for run in runs)
    elapsed_s = max(duration_s, *(run.ended - begin for run in runs))
    cpu = sum(run.cpu_s for run in runs) / (elapsed_s * min(len(sessions), usable_cores()))
    p50, p95, p99 = map(rounded, np.percentile(ms, [50, 95, 99]))
    served = Served(
        requests=answered,
        per_second=rounded(answered / elapsed_s),
        p50_ms=p50,
        p95_ms=p95,
        p99_ms=p99,
        max_ms=rounded(ms.max()),
        unsent=ms.size - answered,
        client_cpu=None if sessions[0].target.server is None else rounded(cpu),
    )
    return served, ms


def start_clients(
    sessions: Sequence[Session],
    series: Series,
    begin: float,
    duration_s: float,
    arrival_rate: float | None = None,
) -> list[Future[Driven]]:
    def run(client: int) -> Driven:
        shift = Shift(begin, begin + duration_s)
        if arrival_rate is not None:
            turns = np.arange(client, round(arrival_rate * duration_s), len(sessions))
            shift = replace(shift, schedule=begin + turns / arrival_rate)
        # Each client opens with another question, so that they do not ask in lockstep.
        turn = client % len(series.questions)
        questions = [*series.questions[turn:], *series.questions[:turn]]
        session = sessions[client]
        driven = session.query(drive, series.text, [each.argument for each in questions], shift)
        check_replies(session, questions, driven.replies, "under concurrent load")
        check_in_time(session, driven.longest_call_s)
        return driven

    return together(run, len(sessions))


def together(work: Callable[[int], Result], clients: int) -> list[Future[Result]]:
    """A thread for each client. It only waits: the work is in the client's process."""
    pool = ThreadPoolExecutor(clients)
    futures = [pool.submit(work, client) for client in range(clients)]
    pool.shutdown(wait=False)
    return futures


def results(futures: list[Future[Result]]) -> list[Result]:
    """Wait for every client. Of several failures, a wrong answer is the one that must be told."""
    for error in [future.exception() for future in futures]:
        if isinstance(error, Failed) and isinstance(error.failure, Void):
            raise error
    return [future.result() for future in futures]
