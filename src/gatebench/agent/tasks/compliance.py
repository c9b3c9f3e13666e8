"""A2: did a shipment keep its cold chain?"""

from datetime import datetime, timedelta, timezone
from random import Random

from gatebench.agent.tasks.base import Parameters, Record, Task, records_with
from gatebench.agent.tasks.runs import distinct, extent, runs
from gatebench.agent.tasks.schemas import INTEGER, NUMBER, TEXT, array, one_of, record
from gatebench.tables.snapshot import Snapshot

COLUMNS = ("shipment_id", "box_id", "status", "temperature_c")

_SHANGHAI = timezone(timedelta(hours=8))
_MERGE_MS = 600_000
_KINDS = ("high", "low", "outage")

_QUESTION = """\
In the database {database}, find the table with the status and temperature of each shipment's \
boxes. Check shipment {shipment} from {local_start} to {local_end} Asia/Shanghai time (UTC+8), \
both included. The table's times are in UTC. Ignore other shipments, and rows outside the window.

1. Rows with the same box and time are one reading that was uploaded again. Count it once.
2. A reading is an outage if its status is OFFLINE or its temperature is null. An outage is \
never compliant, and never high or low, whatever temperature it shows.
3. Any other reading is high above 8 °C and low below 2 °C. From 2 to 8 °C, both included, it \
is compliant.
4. Readings of one box and one kind (high, low or outage) that are at most ten minutes apart \
form one interval, whatever lies between them. Its start and end are the times of its first and \
last reading, as the table gives them, and readings is how many of that kind it has. peak_c is \
the highest temperature of a high interval, and the lowest of a low one.
5. The verdict is "fail" if there is any interval, and "pass" if there is none.
6. Review each box that has an interval. Its reasons are the kinds that it has, in any order.
7. Order each list of intervals by box id, then start. Order the review by box id."""


def window(given: Parameters) -> tuple[int, int]:
    start, end = (
        int(datetime.fromisoformat(given[name]).replace(tzinfo=_SHANGHAI).timestamp() * 1000)
        for name in ("local_start", "local_end")
    )
    return start, end


def assess(rows: list[Record], given: Parameters) -> Record:
    start, end = window(given)
    ours = (r for r in rows if r["shipment_id"] == given["shipment"] and start <= r["time"] <= end)
    readings = distinct(ours, "box_id")
    high, low, outages = found = [
        runs((reading for reading in readings if _kind(reading) == kind), "box_id", _MERGE_MS)
        for kind in _KINDS
    ]
    reasons = {(reading["box_id"], _kind(reading)) for reading in readings if _kind(reading)}
    return {
        "verdict": "fail" if any(found) else "pass",
        "high_excursions": [extent(run, "box_id") | {"peak_c": max(_degrees(run))} for run in high],
        "low_excursions": [extent(run, "box_id") | {"peak_c": min(_degrees(run))} for run in low],
        "outages": [extent(run, "box_id") for run in outages],
        "review": [
            {"box_id": box, "reasons": [kind for kind in _KINDS if (box, kind) in reasons]}
            for box in sorted({box for box, _ in reasons})
        ],
    }


def _kind(reading: Record) -> str | None:
    if reading["status"] == "OFFLINE" or reading["temperature_c"] is None:
        return "outage"
    if reading["temperature_c"] > 8:
        return "high"
    return "low" if reading["temperature_c"] < 2 else None


def _degrees(run: list[Record]) -> list[float]:
    return [reading["temperature_c"] for reading in run]


def _draw(snapshot: Snapshot, random: Random) -> Parameters:
    start, end = (
        f"{datetime.fromtimestamp(snapshot.facts[name] // 1000, _SHANGHAI):%Y-%m-%d %H:%M}"
        for name in ("start", "end")
    )
    return {"shipment": snapshot.facts["shipment"], "local_start": start, "local_end": end}


_INTERVAL = {"box_id": TEXT, "start": INTEGER, "end": INTEGER, "readings": INTEGER}

TASK = Task(
    "A2",
    "cold-chain compliance",
    _QUESTION,
    record(
        verdict=one_of("pass", "fail"),
        high_excursions=array(record(**_INTERVAL, peak_c=NUMBER)),
        low_excursions=array(record(**_INTERVAL, peak_c=NUMBER)),
        outages=array(record(**_INTERVAL)),
        review=array(record(box_id=TEXT, reasons=array(one_of(*_KINDS)))),
    ),
    lambda snapshot, given: assess(records_with(snapshot, *COLUMNS), given),
    _draw,
    unordered=("$.review[].reasons",),
)
