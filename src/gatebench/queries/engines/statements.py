"""What is checked of a statement's parameters before any driver sees them."""

from datetime import date
from decimal import Decimal
from typing import Any

from gatebench.core.errors import GatebenchError
from gatebench.engines.tokens import parameter_names
from gatebench.queries.engines.base import Parameters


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
