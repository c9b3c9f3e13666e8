"""Snakemake hands over every value inside `--config 'key={...}'` as text."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

# Elsewhere a key's own type converts the text, and knows better that `label: 1.10` is no number.
_UNTYPED = ("request", "settings")


def typed_overrides(given: Mapping[str, Any], argv: Sequence[str]) -> dict[str, Any]:
    """The same values as a file would give. Only `argv` still shows which were in quotes."""
    quoted: set[tuple[Any, ...]] = set()
    for key, _, text in (argument.partition("=") for argument in argv):
        if key in given:
            with suppress(yaml.YAMLError):
                quoted |= _quoted_places(yaml.compose(text, yaml.BaseLoader), (key,))
    return {key: _typed(value, (key,), quoted) for key, value in given.items()}


def _quoted_places(node: yaml.Node | None, place: tuple[Any, ...]) -> set[tuple[Any, ...]]:
    if node is None or isinstance(node, yaml.ScalarNode):
        return {place} if node and node.style else set()
    is_list = isinstance(node, yaml.SequenceNode)
    children = enumerate(node.value) if is_list else ((k.value, v) for k, v in node.value)
    return {found for step, child in children for found in _quoted_places(child, (*place, step))}


def _typed(value: Any, place: tuple[Any, ...], quoted: set[tuple[Any, ...]]) -> Any:
    if isinstance(value, Mapping):
        return {key: _typed(each, (*place, key), quoted) for key, each in value.items()}
    if isinstance(value, list):
        return [_typed(each, (*place, at), quoted) for at, each in enumerate(value)]
    if not isinstance(value, str) or place in quoted:
        return value
    with suppress(yaml.YAMLError):
        read = yaml.safe_load(value)
        if read is None and value.lower() in ("null", "~", ""):
            return None
        if isinstance(read, bool | int | float) and not set(_UNTYPED).isdisjoint(place):
            return read
    return value
