"""The application oracles against SQL written from their prompts, and with each rule left out."""

# ruff: noqa: E501

import json
from random import Random

import duckdb
import pytest

from gatebench.agent.scoring import difference
from gatebench.agent.selection import APPLICATION_SNAPSHOTS
from gatebench.agent.tasks.catalogue import BUILT_IN
from gatebench.tables import scenarios

TRIAGE = """
WITH inside AS (FROM unit_readings WHERE time BETWEEN {start} AND {end}),
once AS (SELECT DISTINCT * EXCLUDE (upload_id) FROM inside),
abnormal AS (
    SELECT *, coalesce(time - lag(time) OVER (PARTITION BY pump_id ORDER BY time) > 300000, true) AS opens
    FROM once WHERE state = 'RUNNING' AND (temperature_c > 85 OR vibration_mm_s > 7.5)),
numbered AS (SELECT *, sum(opens::int) OVER (PARTITION BY pump_id ORDER BY time) AS run FROM abnormal),
intervals AS (
    SELECT pump_id, min(time) AS start, max(time) AS "end", count(*) AS readings,
        max(temperature_c) AS peak_temperature_c, max(vibration_mm_s) AS peak_vibration_mm_s
    FROM numbered GROUP BY pump_id, run)
SELECT
    (SELECT list(i ORDER BY "end" - start DESC, peak_temperature_c DESC, pump_id, start)[:3]
        FROM intervals i) AS intervals,
    (SELECT 73 * count(DISTINCT pump_id) - count(*) FROM once) AS missing_readings,
    (SELECT count(*) FROM inside) - (SELECT count(*) FROM once) AS duplicate_readings
"""
COMPLIANCE = """
WITH once AS (
    SELECT DISTINCT * EXCLUDE (upload_id) FROM logger_data WHERE shipment_id = '{shipment}'
    AND time + 28800000 BETWEEN epoch_ms(TIMESTAMP '{local_start}') AND epoch_ms(TIMESTAMP '{local_end}')),
kinds AS (
    SELECT *, CASE WHEN status = 'OFFLINE' OR temperature_c IS NULL THEN 'outage'
        WHEN temperature_c > 8 THEN 'high' WHEN temperature_c < 2 THEN 'low' END AS kind FROM once),
bad AS (
    SELECT *, coalesce(time - lag(time) OVER (PARTITION BY box_id, kind ORDER BY time) > 600000, true) AS opens
    FROM kinds WHERE kind IS NOT NULL),
numbered AS (SELECT *, sum(opens::int) OVER (PARTITION BY box_id, kind ORDER BY time) AS run FROM bad),
runs AS (
    SELECT kind, box_id, min(time) AS start, max(time) AS "end", count(*) AS readings,
        if(kind = 'low', min(temperature_c), max(temperature_c)) AS peak_c
    FROM numbered GROUP BY box_id, kind, run)
SELECT if(count(*) > 0, 'fail', 'pass') AS verdict,
    list(r ORDER BY box_id, start) FILTER (kind = 'high') AS high_excursions,
    list(r ORDER BY box_id, start) FILTER (kind = 'low') AS low_excursions,
    list(r ORDER BY box_id, start) FILTER (kind = 'outage') AS outages,
    (SELECT list(b ORDER BY box_id)
        FROM (SELECT box_id, list(DISTINCT kind) AS reasons FROM runs GROUP BY box_id) b) AS review
FROM runs r
"""
ENERGY = """
WITH steps AS (
    SELECT *, meter_kwh - lag(meter_kwh) OVER (PARTITION BY floor_id ORDER BY time) AS step
    FROM floor_meters),
hours AS (
    SELECT s.floor_id, hour_of_day AS hour, if(step < 0, power_kw, step) AS actual_kwh, baseline_kwh,
        abs(actual_kwh - baseline_kwh) AS deviation, step
    FROM steps s JOIN floor_profiles p
        ON s.floor_id = p.floor_id AND hour_of_day = s.time // 3600000 % 24
    WHERE s.time BETWEEN {start} AND {end}),
worst AS (
    FROM hours QUALIFY row_number() OVER (PARTITION BY floor_id ORDER BY deviation DESC, hour) = 1)
SELECT (SELECT list(w ORDER BY deviation DESC, floor_id)[:3] FROM worst w) AS floors,
    (SELECT list(h ORDER BY floor_id, hour) FROM hours h WHERE step < 0) AS rebuilt
"""
ONCE = ("DISTINCT * EXCLUDE (upload_id)", "*")
# For each task: its query, and the slips that a hasty solver would make in it.
TASKS = {
    "A1": (
        TRIAGE,
        [
            ONCE,
            ("BETWEEN {start} AND {end}", "<= {end}"),
            ("BETWEEN {start} AND {end}", ">= {start}"),
            ("state = 'RUNNING'", "true"),
            ("> 85", ">= 85"),
            ("> 7.5", ">= 7.5"),
            (" OR vibration_mm_s > 7.5", ""),
            ("> 300000", "> 600000"),
            ("peak_temperature_c DESC, ", ""),
            ("pump_id, start)", "start)"),
            ("pump_id, start)", "pump_id, start DESC)"),
        ],
    ),
    "A2": (
        COMPLIANCE,
        [
            ONCE,
            (" + 28800000", ""),
            ("shipment_id = '{shipment}'", "true"),
            ("status = 'OFFLINE' OR ", ""),
            (" OR temperature_c IS NULL", ""),
            ("> 8", ">= 8"),
            ("< 2", "<= 2"),
            ("> 600000", ">= 600000"),
            ("> 600000", "> 900000"),
            ("min(temperature_c)", "max(temperature_c)"),
        ],
    ),
    "A3": (
        ENERGY,
        [
            ("if(step < 0, power_kw, step)", "step"),
            ("if(step < 0, power_kw, step)", "power_kw"),
            ("abs(actual_kwh - baseline_kwh)", "actual_kwh - baseline_kwh"),
            ("abs(actual_kwh - baseline_kwh)", "actual_kwh"),
            ("FROM floor_meters", "FROM floor_meters WHERE time >= {start}"),
            ("BETWEEN {start} AND {end}", "<= {end}"),
            ("DESC, hour)", "DESC, hour DESC)"),
            ("DESC, floor_id)", "DESC, floor_id DESC)"),
        ],
    ),
}


@pytest.mark.parametrize("seed", [42, 1, 2])
@pytest.mark.parametrize("id", TASKS)
def test_every_rule_is_needed_and_together_they_give_the_oracle(id, seed):
    task, snapshot = BUILT_IN[id], scenarios.build(APPLICATION_SNAPSHOTS[id], seed)
    given = task.draw(snapshot, Random(seed))
    expected = task.oracle(snapshot, given)
    query, slips = TASKS[id]
    with duckdb.connect(config={"threads": 1}) as database:
        for table in snapshot.tables:
            database.from_arrow(table.data).create(table.name)

        def differs(sql):
            [(text,)] = database.sql(f"SELECT to_json(a) FROM ({sql.format(**given)}) a").fetchall()
            return difference(json.loads(text), expected, task.answer_schema, task.unordered)

        assert differs(query) is None
        assert [slip for slip in slips if not differs(query.replace(*slip))] == []
