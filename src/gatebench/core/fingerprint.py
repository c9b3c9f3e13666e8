"""Fingerprints of code and values. Given to a rule as `params`, they make it rerun on change."""

import hashlib
import json
import re
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from gatebench.core.contents import files_hash, files_under

PACKAGE = Path(__file__).resolve().parents[1]

# A pattern, not `ast`: this runs whenever the Snakefile is read, and parsing is 50 times slower.
_IMPORT = re.compile(rb"^ *from (gatebench[\w.]*) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_ANY_IMPORT = re.compile(rb"^[ \t]*(?:from +(\w+)|import +([\w., ]+))", re.MULTILINE)


def digest(*values: object) -> str:
    """A short, stable hash of JSON-like values."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def code_fingerprint(*modules: str) -> str:
    """Hash these modules and every gatebench module they reach by `from ... import`.

    A plug-in's module counts with its whole package, and with the others that it imports.
    """
    foreign = sorted({f for m in modules if not _own_source(m) for f in _foreign_files(m)})
    reached: set[Path] = set()
    waiting = [_own_source(module) or _foreign_source(module) for module in modules]
    waiting += [file for file in foreign if file.suffix == ".py" and not _is_installed(file)]
    while waiting:
        source = waiting.pop()
        if source not in reached:
            reached.add(source)
            waiting.extend(_imports(source))
    return digest(sorted(map(_content_hash, reached)), *([files_hash(foreign)] if foreign else []))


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


def files_of_package(name: str) -> list[Path]:
    """Of a top-level package or module, which is not imported. None, if there is none."""
    spec = find_spec(name) if name not in sys.stdlib_module_names | {"__main__"} else None
    if spec and spec.submodule_search_locations:
        return [f for folder in spec.submodule_search_locations for f in files_under(Path(folder))]
    return [Path(spec.origin)] if spec and spec.origin else []


@cache
def _foreign_files(module: str) -> frozenset[Path]:
    own = module.partition(".")[0]
    waiting, seen, found = [own], {PACKAGE.name}, set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        found.update(files := files_of_package(name))
        # An installed library counts, but not all that it uses in turn.
        if name == own or len(files) == 1 or not any(map(_is_installed, files)):
            waiting += (n for file in files if file.suffix == ".py" for n in _imported_by(file))
    return frozenset(found)


def _imported_by(source: Path) -> list[str]:
    listed = (one or several for one, several in _ANY_IMPORT.findall(source.read_bytes()))
    return [name.decode() for names in listed for name in re.findall(rb"(?:^|,) *(\w+)", names)]


def _is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def _foreign_source(module: str) -> Path:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {module!r}")
    return Path(spec.origin)
