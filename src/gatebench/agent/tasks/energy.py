"""A3: the floors whose energy use strays furthest from their baseline."""

from gatebench.agent.tasks.base import Parameters, Record, Task, records_with
from gatebench.agent.tasks.schemas import INTEGER, NUMBER, TEXT, array, record

METER_COLUMNS = ("floor_id", "meter_kwh", "power_kw")
BASELINE_COLUMNS = ("floor_id", "hour_of_day", "baseline_kwh")
HOUR_MS = 3_600_000

_QUESTION = """\
In the database {database}, find the table with each floor's hourly electricity readings, and the \
table with each floor's baseline for each hour of the day. Examine the day whose hour 0 has the \
time {start} and whose hour 23 has the time {end}. Report nothing from another day.

1. A reading holds the cumulative meter at the end of its hour, and the mean power during it.
2. An hour's actual energy is its meter minus the same floor's meter one hour earlier. For hour \
0, that is the last reading of the day before.
3. Where the meter falls, the hour's actual energy is its mean power times one hour instead. \
List each such hour under rebuilt, ordered by floor id, then hour.
4. An hour's deviation is the absolute difference, in kWh, between its actual energy and the \
baseline of the same floor for the same hour of the day.
5. A floor's worst hour is the one with the largest deviation; on a tie, the earlier one.
6. Give the three floors whose worst hour has the largest deviation, largest first; on a tie, \
the lower floor id first."""


def assess(meters: list[Record], baselines: list[Record], given: Parameters) -> Record:
    baseline = {(row["floor_id"], row["hour_of_day"]): row["baseline_kwh"] for row in baselines}
    readings = {(row["floor_id"], (row["time"] - given["start"]) // HOUR_MS): row for row in meters}
    worst, rebuilt = [], []
    for floor in sorted({floor for floor, _ in readings}):
        hours = []
        for hour in range(24):
            now, before = readings[floor, hour], readings[floor, hour - 1]
            fell = now["meter_kwh"] < before["meter_kwh"]
            actual = now["power_kw"] if fell else now["meter_kwh"] - before["meter_kwh"]
            used = {"floor_id": floor, "hour": hour, "actual_kwh": actual}
            hours.append(used | {"baseline_kwh": baseline[floor, hour]})
            if fell:
                rebuilt.append(used)
        worst.append(max(hours, key=_deviation))
    # Both `max` and `sorted` keep the first of equals, which settles the ties.
    return {"floors": sorted(worst, key=_deviation, reverse=True)[:3], "rebuilt": rebuilt}


def _deviation(hour: Record) -> float:
    return float(abs(hour["actual_kwh"] - hour["baseline_kwh"]))


TASK = Task(
    "A3",
    "energy anomalies",
    _QUESTION,
    record(
        floors=array(record(floor_id=TEXT, hour=INTEGER, actual_kwh=NUMBER, baseline_kwh=NUMBER)),
        rebuilt=array(record(floor_id=TEXT, hour=INTEGER, actual_kwh=NUMBER)),
    ),
    lambda snapshot, given: assess(
        records_with(snapshot, *METER_COLUMNS), records_with(snapshot, *BASELINE_COLUMNS), given
    ),
    lambda snapshot, random: dict(snapshot.facts),
)
