"""Cooling pumps, sampled every five minutes. Sample 0 opens the window, and `_LAST` closes it."""

from random import Random

from gatebench.tables.scenarios.common import (
    HOUR_MS,
    SAMPLE_MS,
    Row,
    reading,
    shuffled_ids,
    some_midnight,
    table,
    uploaded_again,
)
from gatebench.tables.snapshot import Snapshot

_LAST = 72
_SAMPLES = range(-24, _LAST + 25)

Readings = dict[tuple[str, int], Row]


def build(random: Random) -> Snapshot:
    start = some_midnight(random) + 8 * HOUR_MS
    pumps = shuffled_ids(random, "P", 6)
    readings = {
        (pump, sample): {
            "time": start + sample * SAMPLE_MS,
            "pump_id": pump,
            "upload_id": "u1",
            "state": "RUNNING",
            "temperature_c": reading(random, 60, 80),
            "vibration_mm_s": reading(random, 2, 6),
        }
        for pump in pumps
        for sample in _SAMPLES
    }
    repeated = _plant(readings, pumps, random)
    rows = [*readings.values(), *(uploaded_again(readings[place]) for place in repeated)]
    fans = (
        {
            "time": start + sample * SAMPLE_MS,
            "fan_id": fan,
            "temperature_c": reading(random, 70, 99),
        }
        for fan in ("F01", "F02")
        for sample in _SAMPLES
    )
    services = (
        {"time": start - days * 24 * HOUR_MS, "pump_id": pump, "work": "bearing check"}
        for days, pump in enumerate(pumps, start=3)
    )
    tables = [
        table("unit_readings", rows, ["pump_id", "upload_id"]),
        table("air_readings", fans, ["fan_id"]),
        table("service_log", services, ["pump_id"]),
    ]
    return Snapshot("cooling", tables, {"start": start, "end": start + _LAST * SAMPLE_MS})


def _plant(readings: Readings, pumps: list[str], random: Random) -> list[tuple[str, int]]:
    """Returns the readings that are uploaded twice."""
    shaking, stopped, patchy, *tied = pumps
    split, gapped, hottest = sorted(tied)
    size = random.randint(4, 6)
    tied_peak = reading(random, 90, 93)

    def heat(pump: str, first: int, count: int, peak: float) -> None:
        for sample in range(first, first + count):
            readings[pump, sample]["temperature_c"] = reading(random, 86, 89)
        readings[pump, first + count - 2]["temperature_c"] = peak

    # First place: vibration alone. It follows a reading at the limit, and outlasts the window.
    onset = _LAST - size - random.randint(2, 4)
    readings[shaking, onset - 1]["vibration_mm_s"] = 7.5
    for sample in range(onset, _LAST + 4):
        readings[shaking, sample]["vibration_mm_s"] = reading(random, 7.6, 11)
    # Second place, by its peak alone. It began before the window.
    heat(hottest, -3, size + 3, reading(random, 95, 99))
    # Third place, by its start: a reading at the limit splits it from an equal interval.
    onset = random.randint(30, 45)
    heat(split, onset, size, tied_peak)
    readings[split, onset + size]["temperature_c"] = 85.0
    heat(split, onset + size + 1, size, tied_peak)
    # Equal to those but for its pump, and longer if the missing reading is bridged.
    onset = random.randint(8, 18)
    heat(gapped, onset, size + 3, 88.0)
    readings[gapped, onset + 1]["temperature_c"] = tied_peak
    del readings[gapped, onset + size]
    # Hotter and longer than any, but not running.
    heat(stopped, 20, 20, reading(random, 100, 105))
    for sample in range(19, 42):
        readings[stopped, sample]["state"] = "STOPPED"

    lost, repeated = random.randint(2, 9), random.randint(2, 9)
    chosen = random.sample(range(_LAST + 1), lost + repeated)
    for sample in (-5, *chosen[:lost]):
        del readings[patchy, sample]
    inside_intervals = [(shaking, _LAST - 1), (hottest, 1)]
    return [*inside_intervals, *((patchy, sample) for sample in (_LAST + 5, *chosen[lost:]))]
