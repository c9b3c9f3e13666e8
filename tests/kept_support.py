"""Result files in the shape that other harnesses write."""

import json


def timed(median_ms):
    return {"median_ms": median_ms, "p95_ms": median_ms * 1.2, "min_ms": median_ms * 0.9, "runs": 9}


def system(**cells):
    """A number stands for a timing."""
    queries = {k: timed(v) if isinstance(v, int | float) else v for k, v in cells.items()}
    return {"engine": "Engine 1.0", "load_seconds": 0.5, "queries": queries}


def check(agree=True, expected=None, **answers):
    return {"answers": answers, "agree": agree} | ({"expected": expected} if expected else {})


def write_run(folder, day, systems, *, nodes=100, shape=None, host="bench-1", **fields):
    document = {
        "generated_at": f"2026-01-{day:02}T10:00:00+00:00",
        "scale": {"nodes": nodes, "edges": nodes * 4, "avg_degree": 4.0},
        "environment": {"postgres": "PostgreSQL 16.4", "host": host},
        "systems": systems,
        **fields,
    }
    if shape:
        document["scale"]["shape"] = shape
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"bench-{nodes}-202601{day:02}T100000Z.json"
    file.write_text(json.dumps(document))
    return file
