"""A trial's transcript, read only when it is wanted: thousands of them need not fit in memory."""

from dataclasses import dataclass
from pathlib import Path

from gatebench.agent.analysis import Attempt
from gatebench.agent.records import ToolCall
from gatebench.agent.trial import EVENTS, read_calls, read_events


@dataclass(frozen=True)
class Transcript:
    """The last conversation of a trial. Its steps are the solver's messages and its calls."""

    instructions: str
    tool_description: str
    prompt: str
    steps: list[str | ToolCall]


def read_transcript(attempt: Attempt, project: Path = Path()) -> Transcript:
    folder = project / attempt.folder
    opening, *events = read_events(folder / EVENTS)
    calls = iter(read_calls(folder))
    steps = [
        event["text"] if event["event"] == "message" else next(calls)
        for event in events
        if event["event"] in ("message", "tool_result")
    ]
    return Transcript(opening["instructions"], opening["tool_description"], opening["text"], steps)
