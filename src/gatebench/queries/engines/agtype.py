"""Apache AGE's one type, as text: JSON with NaN, infinities and `::` annotations."""

import json
import re
from datetime import date
from decimal import Decimal
from typing import Any

from psycopg.abc import Buffer
from psycopg.adapt import Loader

# The first alternative passes over strings.
_ANNOTATED = re.compile(r'"(?:[^"\\]+|\\.)*+"|([-\w.+]+)::numeric|(\})::(?:vertex|edge)|(\])::path')
# No key of the server's holds this character.
_NUMERIC, _ENTITY = "\0numeric", "\0entity"


class Agtype(bytes):
    """A value as the server sent it. To parse it in Python would outweigh most queries."""


class AgtypeLoader(Loader):
    def load(self, data: Buffer) -> Agtype:
        return Agtype(data)


def to_agtype(value: Any) -> str:
    match value:
        case dict():
            pairs = (f"{to_agtype(key)}: {to_agtype(held)}" for key, held in value.items())
            return "{" + ", ".join(pairs) + "}"
        case list():
            return "[" + ", ".join(map(to_agtype, value)) + "]"
        case Decimal():
            return f"{value:f}::numeric"
        case date():
            return f'"{value.isoformat()}"'
    return json.dumps(value, ensure_ascii=False)


def from_agtype(text: str) -> Any:
    """A vertex or an edge becomes its properties, and a path the list of these."""
    if "::" not in text:
        return json.loads(text)
    return json.loads(_ANNOTATED.sub(_as_json, text), object_hook=_opened)


def _as_json(found: re.Match[str]) -> str:
    number, entity_end, path_end = found.groups()
    if number:
        return json.dumps({_NUMERIC: number})
    if entity_end:
        return f", {json.dumps(_ENTITY)}: true}}"
    return path_end or found[0]


def _opened(mapping: dict[str, Any]) -> Any:
    if _NUMERIC in mapping:
        return Decimal(mapping[_NUMERIC])
    return mapping["properties"] if _ENTITY in mapping else mapping
