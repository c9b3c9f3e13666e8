"""Write and check the JSON Schemas of answers."""

import json
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry

from gatebench.core.errors import one_line

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
NUMBER_OR_NULL: Schema = {"type": ["number", "null"]}


def record(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def one_of(*words: str) -> Schema:
    return {"enum": list(words)}


def schema_problem(answer: Any, schema: Schema) -> str | None:
    error = best_match(_validator(json.dumps(schema)).iter_errors(answer))
    return None if error is None else one_line(f"{error.json_path}: {error.message}")


@lru_cache(maxsize=256)
def _validator(schema: str) -> Draft202012Validator:
    # An empty registry, so that a `$ref` never reaches the network.
    return Draft202012Validator(json.loads(schema), registry=Registry())
