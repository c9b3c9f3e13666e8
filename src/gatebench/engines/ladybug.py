"""A Ladybug file, and a connection to it."""

import json
import math
from typing import ClassVar

import ladybug

from gatebench.config.base import Settings
from gatebench.measure.adapter import Adapter


class LadybugAdapter(Adapter):
    errors: ClassVar[tuple[type[Exception], ...]] = (RuntimeError,)
    language = "cypher"
    floor = "RETURN 1"
    store_name: ClassVar[str]
    # The system's own `settings` take precedence.
    session_settings: ClassVar[Settings] = {}

    def create(self) -> None:
        for file in self.site.folder.glob(f"{self.store_name}*"):
            file.unlink()

    def connect(self, timeout_s: float) -> None:
        store = self.site.folder / self.store_name
        self.database = ladybug.Database(store, read_only=self.read_only)
        self.db = ladybug.Connection(self.database)
        self.db.set_query_timeout(math.ceil(timeout_s * 1000))
        for name, value in (self.session_settings | self.settings()).items():
            self._run(f"CALL {name} = {json.dumps(value)}")

    def close(self) -> None:
        self.db.close()
        self.database.close()

    def version(self) -> str:
        return f"Ladybug {ladybug.Database.get_version()}"

    def _run(self, text: str, /, **parameters: object) -> ladybug.QueryResult:
        result = self.db.execute(text, parameters)
        if isinstance(result, list):
            raise RuntimeError("a query must be one statement")
        return result
