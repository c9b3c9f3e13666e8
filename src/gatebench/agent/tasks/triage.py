"""A1: the three worst intervals of the cooling pumps."""

from gatebench.agent.tasks.base import Parameters, Record, Task, records_with
from gatebench.agent.tasks.runs import distinct, extent, runs
from gatebench.agent.tasks.schemas import INTEGER, NUMBER, TEXT, array, record

COLUMNS = ("pump_id", "state", "temperature_c", "vibration_mm_s")
SAMPLE_MS = 300_000

_QUESTION = """\
In the database {database}, find the table with the cooling pumps' state, temperature and \
vibration. Triage the window from time {start} to time {end}, both included. Ignore every row \
outside it.

1. Each pump should have a reading every five minutes, from the window's start to its end. \
missing_readings is the number of those, over all pumps, that have no row.
2. Rows with the same pump and time are one reading that was uploaded again. Count it once. \
duplicate_readings is the number of surplus rows.
3. A reading is abnormal when the pump is RUNNING, and its temperature is over 85 °C or its \
vibration is over 7.5 mm/s. A value at the limit is normal.
4. Abnormal readings of one pump that are at most five minutes apart form one interval. Its \
start and end are the times of its first and last reading, and its duration is their difference. \
Its peaks are the highest temperature and the highest vibration among its readings.
5. Give the top three intervals, in this order: longer duration, then higher peak temperature, \
then lower pump id, then earlier start."""


def assess(rows: list[Record], given: Parameters) -> Record:
    inside = [row for row in rows if given["start"] <= row["time"] <= given["end"]]
    readings = distinct(inside, "pump_id")
    abnormal = (
        reading
        for reading in readings
        if reading["state"] == "RUNNING"
        and (reading["temperature_c"] > 85 or reading["vibration_mm_s"] > 7.5)
    )
    intervals = [
        extent(run, "pump_id")
        | {
            "peak_temperature_c": max(reading["temperature_c"] for reading in run),
            "peak_vibration_mm_s": max(reading["vibration_mm_s"] for reading in run),
        }
        for run in runs(abnormal, "pump_id", SAMPLE_MS)
    ]
    intervals.sort(
        key=lambda i: (i["start"] - i["end"], -i["peak_temperature_c"], i["pump_id"], i["start"])
    )
    samples = (given["end"] - given["start"]) // SAMPLE_MS + 1
    return {
        "intervals": intervals[:3],
        "missing_readings": samples * len({row["pump_id"] for row in inside}) - len(readings),
        "duplicate_readings": len(inside) - len(readings),
    }


TASK = Task(
    "A1",
    "pump triage",
    _QUESTION,
    record(
        intervals=array(
            record(
                pump_id=TEXT,
                start=INTEGER,
                end=INTEGER,
                readings=INTEGER,
                peak_temperature_c=NUMBER,
                peak_vibration_mm_s=NUMBER,
            )
        ),
        missing_readings=INTEGER,
        duplicate_readings=INTEGER,
    ),
    lambda snapshot, given: assess(records_with(snapshot, *COLUMNS), given),
    lambda snapshot, random: dict(snapshot.facts),
)
