"""What a version of gatebench lets a program use. As a script, it writes that to a JSON file."""

import ast
import inspect
import json
import sys
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

import gatebench


def defined_names(file):
    """A package's `__init__` also offers what it imports from gatebench."""
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = (part for target in targets for part in ast.walk(target))
            yield from (part.id for part in parts if isinstance(part, ast.Name))
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("gatebench"):
            offered = (n for n in node.names if file.stem == "__init__" or n.asname == n.name)
            yield from (each.asname or each.name for each in offered)


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("gatebench.")


def members_of(kind):
    """Methods, properties, constants and declared fields, the inherited ones too."""
    bases = filter(is_ours, kind.__mro__)
    names = {name for base in bases for name in (*vars(base), *inspect.get_annotations(base))}
    return {name for name in names if not name.startswith(("_", "model_"))}


def signature_of(thing):
    """A record's is `(**data)` until its first use."""
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        thing.model_rebuild()
    return inspect.signature(thing)


def parameters_of(thing):
    """Each one's name and kind, and whether it may be left out. None if there are none to keep."""
    if not (is_ours(thing) and (inspect.isroutine(thing) or inspect.isclass(thing))):
        return None
    try:
        parameters = signature_of(thing).parameters.values()
    except ValueError:  # An exception class with the built-in constructor.
        return None
    return [(each.name, each.kind.name, each.default is not each.empty) for each in parameters]


def surface():
    """By `module:name` or `module:Class.member`."""
    package, found = Path(gatebench.__file__).parent, {}
    for file in sorted(set(package.rglob("*.py")) - {package / "__main__.py"}):
        dotted = ".".join(file.relative_to(package.parent).with_suffix("").parts)
        module = import_module(dotted.removesuffix(".__init__"))
        for name in (name for name in defined_names(file) if not name.startswith("_")):
            thing, path = getattr(module, name), f"{module.__name__}:{name}"
            found[path] = parameters_of(thing)
            if inspect.isclass(thing) and is_ours(thing):
                for member in sorted(members_of(thing)):
                    found[f"{path}.{member}"] = parameters_of(getattr(thing, member, None))
    return found


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(surface()))
