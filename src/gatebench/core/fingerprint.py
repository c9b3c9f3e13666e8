"""Fingerprints of code and values. Given to a rule as `params`, they make it rerun on change."""

import hashlib
import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]

# A pattern, not `ast`: this runs whenever the Snakefile is read, and parsing is 50 times slower.
_IMPORT = re.compile(rb"^ *from (gatebench[\w.]*) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)


def digest(*values: object) -> str:
    """A short, stable hash of JSON-like values."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def code_fingerprint(*modules: str) -> str:
    """Hash these modules and every gatebench module they reach by `from ... import`."""
    reached: set[Path] = set()
    waiting = [_own_source(module) or _foreign_source(module) for module in modules]
    while waiting:
        source = waiting.pop()
        if source not in reached:
            reached.add(source)
            waiting.extend(_imports(source))
    return digest(sorted(map(_content_hash, reached)))


def files_fingerprint(folder: Path, pattern: str = "*") -> str:
    """Hash data that ships beside the code, such as templates."""
    files = sorted(path for path in folder.rglob(pattern) if path.is_file())
    return digest([(path.name, _content_hash(path)) for path in files])


@cache
def _content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _imports(source: Path) -> list[Path]:
    modules = []
    for parent, bracketed, inline in _IMPORT.findall(source.read_bytes()):
        names = re.findall(r"\w+", (bracketed or inline).decode())
        modules += [parent.decode(), *(f"{parent.decode()}.{name}" for name in names)]
    return [path for module in modules if (path := _own_source(module))]


@cache
def _own_source(module: str) -> Path | None:
    top, *parts = module.split(".")
    # Lower case only: a class name must not match a file where the file system ignores case.
    if top != PACKAGE.name or not module.islower():
        return None
    base = PACKAGE.joinpath(*parts)
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


def _foreign_source(module: str) -> Path:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {module!r}")
    return Path(spec.origin)
