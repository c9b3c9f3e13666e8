"""What a client is given, and how it reports that a conversation failed."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

from gatebench.agent.records import Status, Tokens
from gatebench.agent.tasks.base import Brief

TOOL_NAME = "run"
TOOL_PARAMETERS = {
    "type": "object",
    "properties": {"command": {"type": "string"}},
    "required": ["command"],
    "additionalProperties": False,
}


class TrialEnded(Exception):
    """The conversation ended without an answer."""

    def __init__(self, status: Status, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.kind = status, kind


class StreamDropped(TrialEnded):
    """The only failure that is retried inside a trial."""

    def __init__(self, detail: str) -> None:
        super().__init__("infra_error", "stream_dropped", detail)


class OutOfTime(TrialEnded):
    def __init__(self) -> None:
        super().__init__("task_timeout", "time_budget", "the trial's time ran out")


class OtherTool(TrialEnded):
    def __init__(self, name: object) -> None:
        super().__init__(
            "tool_policy_violation", "other_tool", f"the tool {name!r} was offered or used"
        )


def provider_failure(kind: str, detail: str) -> TrialEnded:
    """A full context is the solver's own doing, so it must stay in the accuracy's denominator."""
    return TrialEnded("task_timeout" if kind == "context_window" else "infra_error", kind, detail)


def failure_kind(status: int, said: str) -> str:
    """From a provider's HTTP status and its words."""
    if "insufficient_quota" in said:
        return "quota"
    # How OpenAI, llama.cpp and vLLM say that the conversation no longer fits.
    if re.search("context_length_exceeded|exceed_context_size|maximum context length", said):
        return "context_window"
    named = {401: "auth", 402: "quota", 403: "auth", 404: "not_found", 429: "rate_limit"}
    return named.get(status, "server" if status >= 500 else "bad_request")


def decode_arguments(arguments: str) -> object:
    """A call's arguments, or their text if they are not JSON."""
    try:
        return json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments


class Conversation(Protocol):
    """A client's whole view of a trial. The oracle and the other arm are not in it."""

    brief: Brief

    def time_left(self) -> float: ...

    def call_tool(self, arguments: object) -> str:
        """Returns the text to show the model. Raises TrialEnded when a budget has run out."""

    def note(self, event: str, **fields: Any) -> None:
        """Add to the transcript."""

    def spend(self, tokens: Tokens) -> None: ...

    def add_api_time(self, seconds: float) -> None: ...


class Client(ABC):
    version: str
    # Recorded in run.json, so never a secret.
    settings: dict[str, Any]
    # Blanked out of everything that is kept, in case a provider echoes one.
    secrets: Sequence[str] = ()

    def prepare(self) -> None:  # noqa: B027
        """Get ready for a trial, before its clock starts."""

    @abstractmethod
    def converse(self, conversation: Conversation) -> str:
        """Hold a fresh conversation and return the last reply. Raises TrialEnded."""

    def close(self) -> None:  # noqa: B027
        pass
