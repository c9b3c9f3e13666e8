"""Boxes in two shipments, sampled every five minutes. Sample 0 opens the window."""

from collections.abc import Iterable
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
# Long enough to hold the window as someone would place it who took its local time for UTC.
_SAMPLES = range(-12, _LAST + 8 * 12 + 1)

Readings = dict[tuple[str, str, int], Row]


def build(random: Random) -> Snapshot:
    start = some_midnight(random) + HOUR_MS
    shipments, boxes = shuffled_ids(random, "S", 2), shuffled_ids(random, "B", 6)
    readings = {
        (shipment, box, sample): {
            "time": start + sample * SAMPLE_MS,
            "shipment_id": shipment,
            "box_id": box,
            "upload_id": "u1",
            "status": "ONLINE",
            "temperature_c": reading(random, 3, 7),
        }
        for shipment in shipments
        for box in boxes
        for sample in _SAMPLES
    }
    repeated = _plant(readings, shipments, boxes, random)
    rooms = (
        {
            "time": start + sample * SAMPLE_MS,
            "room_id": "R01",
            "temperature_c": reading(random, 0, 12),
        }
        for sample in _SAMPLES
    )
    routes = (
        {"time": start - 2 * HOUR_MS, "shipment_id": shipment, "destination": city}
        for shipment, city in zip(shipments, ("Hangzhou", "Nanjing"), strict=True)
    )
    tables = [
        table(
            "logger_data", [*readings.values(), *repeated], ["shipment_id", "box_id", "upload_id"]
        ),
        table("depot_data", rooms, ["room_id"]),
        table("dispatches", routes, ["shipment_id"]),
    ]
    facts = {"shipment": shipments[0], "start": start, "end": start + _LAST * SAMPLE_MS}
    return Snapshot("logistics", tables, facts)


def _plant(readings: Readings, shipments: list[str], boxes: list[str], random: Random) -> list[Row]:
    """Returns the rows that are uploaded twice."""
    ours, other = shipments
    warm, cold, silent, mixed, at_limits, clean = boxes

    def span(box: str, samples: Iterable[int], low: float, high: float, of: str = ours) -> None:
        for sample in samples:
            readings[of, box, sample]["temperature_c"] = reading(random, low, high)

    # Ten minutes apart is one excursion, and fifteen is two.
    onset = random.randint(8, 30)
    span(warm, (onset, onset + 1, onset + 3, onset + 6, onset + 7), 8.2, 13)
    # These cross the window's two ends.
    span(cold, range(-3, random.randint(3, 5)), -2, 1.8)
    span(mixed, range(_LAST - 2, _LAST + 4), 8.2, 13)
    # A logger that is offline keeps its last value, in range or not.
    quiet = random.randint(10, 40)
    span(silent, [quiet + 2], 9, 12)
    for sample in range(quiet, quiet + 3):
        readings[ours, silent, sample]["status"] = "OFFLINE"
    # Online but with no value, right after a low reading: kinds never merge.
    blank = random.randint(20, 50)
    span(mixed, [blank - 1], -2, 1.8)
    for sample in (blank, blank + 1):
        readings[ours, mixed, sample]["temperature_c"] = None
    span(at_limits, [random.randint(5, 30)], 2, 2)
    span(at_limits, [random.randint(35, 65)], 8, 8)
    # Not this window, and not this shipment.
    span(clean, (-6, -5, 110, 111, 112), 14, 18)
    span(clean, range(30, 36), 14, 18, of=other)

    repeated = ((warm, onset + 1), (silent, quiet), (clean, 40))
    return [uploaded_again(readings[ours, box, sample]) for box, sample in repeated]
