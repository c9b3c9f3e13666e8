"""A building's floors, metered hourly. Hour 0 opens the day; the day before is there too.

Every figure is a multiple of 0.25, so that planted ties are exact in floating point.
"""

from random import Random

from gatebench.tables.scenarios.common import HOUR_MS, Row, shuffled_ids, some_midnight, table
from gatebench.tables.snapshot import Snapshot

_HOURS = range(-24, 24)


def build(random: Random) -> Snapshot:
    start = some_midnight(random)
    floors = shuffled_ids(random, "F", 8)
    busiest, dropped, rebuilt, reset, calm, _, *tied = floors
    lower, higher = sorted(tied)
    baseline = {
        (floor, hour): _quarters(random, 60, 110) + (400 if floor == busiest else 0)
        for floor in floors
        for hour in range(24)
    }
    deviation = {(floor, hour): _quarters(random, -5, 5) for floor in floors for hour in _HOURS}

    early, middle, late = sorted(random.sample(range(1, 24), 3))
    # First place uses too little. Second place is an hour in which the meter was reset.
    deviation[dropped, middle] = -_quarters(random, 45, 55)
    deviation[rebuilt, late] = _quarters(random, 33, 42)
    # Third place is a tie between two floors, and between two hours of the one that wins it.
    tie = _quarters(random, 20, 30)
    deviation[lower, middle] = deviation[lower, late] = deviation[higher, early] = tie
    deviation[busiest, early] = _quarters(random, 10, 15)
    deviation[calm, -7] = _quarters(random, 70, 90)
    # A fall in hour 0 shows only against the day before. One in the day before does not count.
    resets = {(rebuilt, late), (reset, 0), (calm, -15)}

    readings: list[Row] = []
    for floor in floors:
        meter = _quarters(random, 20_000, 90_000)
        for hour in _HOURS:
            used = baseline[floor, hour % 24] + deviation[floor, hour]
            is_reset = (floor, hour) in resets
            meter = _quarters(random, 1, 9) if is_reset else meter + used
            # Power is the rougher measure, so it is no shortcut to the other hours.
            power = used if is_reset else used + _quarters(random, 0.5, 2)
            place = {"time": start + hour * HOUR_MS, "floor_id": floor}
            readings.append(place | {"meter_kwh": meter, "power_kw": power})
    issued = start - 9 * 24 * HOUR_MS
    baselines = (
        {
            "time": issued + hour * HOUR_MS,
            "floor_id": floor,
            "hour_of_day": hour,
            "baseline_kwh": kwh,
        }
        for (floor, hour), kwh in baseline.items()
    )
    water = (
        {"time": row["time"], "floor_id": row["floor_id"], "water_m3": _quarters(random, 0, 4)}
        for row in readings
    )
    tables = [
        table("floor_meters", readings, ["floor_id"]),
        table("floor_profiles", baselines, ["floor_id"]),
        table("floor_flows", water, ["floor_id"]),
    ]
    return Snapshot("building", tables, {"start": start, "end": start + 23 * HOUR_MS})


def _quarters(random: Random, low: float, high: float) -> float:
    return random.randint(int(low * 4), int(high * 4)) / 4
