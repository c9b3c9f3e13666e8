"""A SQLite file, and a connection to it."""

import sqlite3
from typing import ClassVar

from gatebench.config.base import Settings
from gatebench.core.errors import GatebenchError, unknown
from gatebench.measure.adapter import Adapter
from gatebench.servers.base import setting_text

# The stock cache of 2 MB would have SQLite read through the file system on every query.
_DEFAULT_SETTINGS: Settings = {"cache_size": -512_000, "temp_store": "memory"}


class SqliteAdapter(Adapter):
    errors: ClassVar[tuple[type[Exception], ...]] = (sqlite3.Error,)
    store_name: ClassVar[str]

    def create(self) -> None:
        for file in self.site.folder.glob(f"{self.store_name}*"):
            file.unlink()

    def connect(self, timeout_s: float) -> None:
        # SQLite has no timeout of its own but a progress handler, which would slow every query.
        self.db = sqlite3.connect(self.site.folder / self.store_name)
        known = [name for (name,) in self.db.execute("PRAGMA pragma_list")]
        for name, value in self.settings().items():
            if name not in known:  # SQLite would ignore it.
                raise GatebenchError(unknown("SQLite setting", name, known))
            (quoted,) = self.db.execute("SELECT quote(?)", [setting_text(value)]).fetchone()
            self.db.execute(f"PRAGMA {name} = {quoted}")
        if self.read_only:
            # Not `mode=ro`, under which a setting such as `journal_mode` fails.
            self.db.execute("PRAGMA query_only = true")

    def close(self) -> None:
        self.db.close()

    def version(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def settings(self) -> Settings:
        return _DEFAULT_SETTINGS | self.site.settings
