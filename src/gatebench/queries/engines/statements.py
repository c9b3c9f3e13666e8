"""What is checked of a user's statement and parameters before any driver sees them."""

from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import Any

from gatebench.core.errors import GatebenchError
from gatebench.queries.engines.base import Parameters
from gatebench.queries.workload.tokens import Token, parameter_names, tokens_of

_OPENINGS = {
    "sql": ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT", "("),
    "cypher": ("MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL", "CYPHER", "LET", "FOR"),
}


def refusal(reason: str) -> GatebenchError:
    return GatebenchError(f"a query must be one statement that only reads, but {reason}")


def tokens_of_one_query(text: str, language: str) -> list[Token]:
    """Refuses what is plainly no query. Whether a query hides a write is for the engine to say."""
    tokens = tokens_of(text, language)
    if not tokens:
        raise refusal("this is empty")
    if any(token.code == ";" for token in tokens[:-1]):
        raise refusal("this is several statements")
    if tokens[0].code not in _OPENINGS[language]:
        raise refusal(f"this starts with {tokens[0].text}")
    return tokens


def functions_called(tokens: list[Token]) -> set[str]:
    """In lower case. Any name before a bracket counts, so some are no functions."""
    return {
        name.text.strip('"`').lower()
        for name, following in pairwise(tokens)
        if name.kind in ("word", "name") and following.code == "("
    }


def used_parameters(text: str, language: str, parameters: Parameters) -> dict[str, Any]:
    """Those that the text names. Most drivers refuse any other."""
    return {name: value_of(name, parameters) for name in parameter_names(text, language)}


def value_of(name: str, parameters: Parameters) -> Any:
    if name not in parameters:
        raise GatebenchError(f"there is no value for ${name}")
    if not _is_bindable(parameters[name]):
        raise GatebenchError(f"${name} cannot be bound to {parameters[name]!r}")
    return parameters[name]


def _is_bindable(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_bindable, value))
    if isinstance(value, Decimal):
        return value.is_finite()
    return value is None or isinstance(value, int | float | str | date)
