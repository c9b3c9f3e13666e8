"""Errors that a user can act on. They are shown as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class GatebenchError(Exception):
    """An ordinary mistake or obstacle. The message names the cause and what to do."""


class ConfigError(GatebenchError):
    """The config is refused. No job has run."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not among `known`, and offer the nearest match."""
    by_folded = {choice.casefold(): choice for choice in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {by_folded[nearest[0]]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(by_folded.values())}"


def one_line(error: BaseException | str, limit: int = 400) -> str:
    """An error's text, short enough for a table note."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text if len(text) <= limit else text[: limit - 1] + "…"
