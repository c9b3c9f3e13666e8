"""SQLite's pragmas as settings. It ignores a name or a value that it does not know, in silence."""

import sqlite3

from gatebench.config.base import Settings
from gatebench.core.errors import GatebenchError, unknown
from gatebench.engines.settings import not_in_force
from gatebench.servers.base import setting_text

Value = bool | int | float | str

# These are fixed once the file has its first page, which another pragma may write.
_FIRST = ("page_size", "encoding", "auto_vacuum")

_BOOLEANS = {"on": 1, "yes": 1, "true": 1, "off": 0, "no": 0, "false": 0}
# These are read back as a place in the list.
_LEVELS = {
    "auto_vacuum": ("none", "full", "incremental"),
    "secure_delete": ("off", "on", "fast"),
    "synchronous": ("off", "normal", "full", "extra"),
    "temp_store": ("default", "file", "memory"),
}
# Any lower number means the same.
_LEAST = {"busy_timeout": 0, "journal_size_limit": -1, "wal_autocheckpoint": 0}
# It has no value to read, but its effect shows.
_PROBES = {"case_sensitive_like": "SELECT 'a' NOT LIKE 'A'"}


def apply_pragmas(db: sqlite3.Connection, settings: Settings) -> None:
    known = [name for (name,) in db.execute("PRAGMA pragma_list")]
    for name in sorted(settings, key=lambda name: name not in _FIRST):
        if name not in known:
            raise GatebenchError(unknown("SQLite setting", name, known))
        (quoted,) = db.execute("SELECT quote(?)", [_text(name, settings[name])]).fetchone()
        db.execute(f"PRAGMA {name} = {quoted}").fetchall()


def read_pragma(db: sqlite3.Connection, name: str, asked: Value) -> Value:
    """Its value, by name if it has one. Raises unless that is what was asked for."""
    rows = db.execute(_PROBES.get(name, f"PRAGMA {name}")).fetchall()
    if len(rows) != 1 or len(rows[0]) != 1:
        raise not_in_force("SQLite", name, asked, "keeps no value for that pragma")
    found: int | str = rows[0][0]
    shown = dict(enumerate(_LEVELS.get(name, ()))).get(found) if isinstance(found, int) else None
    if not _means(name, _text(name, asked).lower(), found):
        raise not_in_force("SQLite", name, asked, f"runs with {shown or found}")
    return shown or (bool(found) if isinstance(asked, bool) and found in (0, 1) else found)


def _text(name: str, value: Value) -> str:
    # YAML reads `journal_mode: off` as false.
    return "off" if value is False and name == "journal_mode" else setting_text(value)


def _means(name: str, asked: str, found: int | str) -> bool:
    if isinstance(found, str):
        if name in ("journal_mode", "encoding"):  # `w` is enough for wal, and utf16 for UTF-16le.
            return bool(asked) and found.lower().replace("-", "").startswith(asked.replace("-", ""))
        return found.lower() == asked
    number = _number(name, asked)
    if number is None:
        return False
    if name == "cache_spill":  # It reads as a number of pages, never below the cache's size.
        return bool(number) == bool(found)
    return max(number, _LEAST.get(name, number)) == found


def _number(name: str, text: str) -> float | None:
    words = _BOOLEANS | {word: place for place, word in enumerate(_LEVELS.get(name, ()))}
    if text in words:
        return words[text]
    try:
        return int(text, 16) if text.startswith("0x") else float(text)
    except ValueError:
        return None
