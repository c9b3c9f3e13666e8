"""Merging readings into intervals, which two application tasks need."""

from collections.abc import Iterable

from gatebench.agent.tasks.base import Record


def distinct(readings: Iterable[Record], entity: str) -> list[Record]:
    """One reading for each entity and time, in that order."""
    once = {(reading[entity], reading["time"]): reading for reading in readings}
    return [once[key] for key in sorted(once)]


def runs(readings: Iterable[Record], entity: str, most_apart_ms: int) -> list[list[Record]]:
    """`readings` are in order of entity and time."""
    merged: list[list[Record]] = []
    for reading in readings:
        last = merged[-1][-1] if merged else {entity: None}
        if last[entity] == reading[entity] and reading["time"] - last["time"] <= most_apart_ms:
            merged[-1].append(reading)
        else:
            merged.append([reading])
    return merged


def extent(run: list[Record], entity: str) -> Record:
    start, end = run[0]["time"], run[-1]["time"]
    return {entity: run[0][entity], "start": start, "end": end, "readings": len(run)}
