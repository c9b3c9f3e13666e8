"""A SQLite file, and a connection to it."""

import sqlite3
from typing import ClassVar

from gatebench.config.base import Settings
from gatebench.engines.settings import FOR_READING, refuse_reserved
from gatebench.engines.sqlite_pragmas import apply_pragmas, read_pragma
from gatebench.measure.adapter import Adapter

# The stock cache of 2 MB would have SQLite read through the file system on every query.
_DEFAULT_SETTINGS: Settings = {"cache_size": -512_000, "temp_store": "memory"}
# A text with its start written in is a statement for each start. The driver would keep 128.
_KEPT_STATEMENTS = 10_000


class SqliteAdapter(Adapter):
    errors: ClassVar[tuple[type[Exception], ...]] = (sqlite3.Error,)
    store_name: ClassVar[str]

    def create(self) -> None:
        for file in self.site.folder.glob(f"{self.store_name}*"):
            file.unlink()

    def connect(self, timeout_s: float) -> None:
        refuse_reserved(self.site.settings, {"query_only": FOR_READING}, "SQLite")
        # SQLite has no timeout of its own but a progress handler, which would slow every query.
        store = self.site.folder / self.store_name
        self.db = sqlite3.connect(store, cached_statements=_KEPT_STATEMENTS)
        apply_pragmas(self.db, self._pragmas())
        if self._starts_read_only():
            self.forbid_writes()

    def forbid_writes(self) -> None:
        # Not `mode=ro`, under which a setting such as `journal_mode` fails.
        self.db.execute("PRAGMA query_only = true")
        self.db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)

    def close(self) -> None:
        self.db.close()

    def version(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def settings(self) -> Settings:
        return {name: read_pragma(self.db, name, asked) for name, asked in self._pragmas().items()}

    def _pragmas(self) -> Settings:
        return _DEFAULT_SETTINGS | {name.lower(): v for name, v in self.site.settings.items()}

    def _starts_read_only(self) -> bool:
        return self.read_only
