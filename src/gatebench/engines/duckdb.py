"""A DuckDB file, and a connection to it."""

import math
from pathlib import Path
from typing import Any, ClassVar

import duckdb

from gatebench.measure.adapter import Adapter
from gatebench.servers.base import setting_text


class DuckDbAdapter(Adapter):
    errors: ClassVar[tuple[type[Exception], ...]] = (duckdb.Error,)
    store_name: ClassVar[str]

    @property
    def store(self) -> Path:
        return self.site.folder / self.store_name

    def create(self) -> None:
        for name in (self.store_name, f"{self.store_name}.wal"):
            (self.site.folder / name).unlink(missing_ok=True)

    def connect(self, timeout_s: float) -> None:
        self.db = duckdb.connect(self.store, read_only=self.read_only, config=self._configuration())
        self.db.execute("SET enable_progress_bar = false")
        self.db.execute(f"SET max_execution_time = {math.ceil(timeout_s * 1000)}")

    def close(self) -> None:
        self.db.close()

    def version(self) -> str:
        return f"DuckDB {duckdb.__version__}"

    def is_crash(self, error: Exception) -> bool:
        return isinstance(error, duckdb.FatalException | duckdb.InternalException)

    def _configuration(self) -> dict[str, Any]:
        chosen = {name: setting_text(value) for name, value in self.site.settings.items()}
        return {"autoinstall_known_extensions": False, **chosen}
