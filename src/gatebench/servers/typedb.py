"""TypeDB 3: where to find it, and how to run a private one."""

import os
import secrets
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from gatebench.config.base import Connection, Settings
from gatebench.core.errors import one_line
from gatebench.core.files import write_secret
from gatebench.core.worker import Worker, WorkerDied, WorkerTimeout
from gatebench.servers.base import (
    LOOPBACK,
    PROBE_TIMEOUT_S,
    Endpoint,
    Installation,
    ManagedServer,
    ServerKind,
    Unavailable,
    free_port,
    password_for,
    require_free,
    setting_text,
    with_fixed,
)
from gatebench.servers.process import GuardedProcess

PATH_VARIABLE = "GATEBENCH_TYPEDB_PATH"

_STOCK_USER, _STOCK_PASSWORD = "admin", "password"
_HOW_TO_GET = (
    f"Unpack TypeDB CE 3.12 from typedb.com and name its folder in `path` or {PATH_VARIABLE}, "
    "or use `server: external`."
)
# As shipped, the server listens on every address, on three ports, and reports to its makers.
_PRIVATE: Settings = {
    "server.http.enabled": False,
    "diagnostics.monitoring.enabled": False,
    "diagnostics.reporting.metrics": False,
    "diagnostics.reporting.errors": False,
}


def connect(endpoint: Endpoint) -> Any:
    from typedb.driver import Credentials, DriverOptions, DriverTlsConfig, TypeDB

    secure = (endpoint.uri or "").startswith("https://")
    tls = DriverTlsConfig.enabled_with_native_root_ca() if secure else DriverTlsConfig.disabled()
    account = Credentials(endpoint.user, endpoint.password or "")
    return TypeDB.driver(endpoint.uri, account, DriverOptions(tls))


def version_at(endpoint: Endpoint) -> str:
    from typedb.driver import TypeDBDriverException

    try:
        with connect(endpoint) as driver:
            return str(driver.server_version())
    except TypeDBDriverException as error:
        raise Unavailable(one_line(error, 250)) from None


class TypeDb(ServerKind):
    def find(self, path: str | None, needs: tuple[str, ...] = ()) -> Installation:
        place = path or os.environ.get(PATH_VARIABLE) or shutil.which("typedb")
        if place is None:
            raise Unavailable(f"no TypeDB on this machine. {_HOW_TO_GET}")
        named = Path(place).expanduser().resolve()
        home = named.parent if named.is_file() else named
        if (version := _version(_program(home))) is None:
            raise Unavailable(f"no TypeDB 3 at {place}. {_HOW_TO_GET}")
        return Installation(home, f"TypeDB {version}", files=(_program(home), *_config(home)))

    def install(self) -> Installation:
        raise Unavailable(f"no package registry has TypeDB's server. {_HOW_TO_GET}")

    def managed(
        self, installation: Installation, folder: Path, settings: Settings
    ) -> ManagedServer:
        return ManagedTypeDb(installation.home, folder, settings)

    def external(self, connection: Connection) -> Endpoint:
        address = connection.uri or os.environ.get("TYPEDB_ADDR")
        if not connection.uri and (connection.host or connection.port or not address):
            address = f"{connection.host or 'localhost'}:{connection.port or 1729}"
        if address and "@" in address:
            raise Unavailable(
                "move the account from TYPEDB_ADDR to TYPEDB_USER and TYPEDB_PASSWORD"
            )
        return Endpoint(
            uri=address,
            user=connection.user or os.environ.get("TYPEDB_USER", _STOCK_USER),
            password=password_for(connection, "TYPEDB_PASSWORD"),
        )

    def external_version(self, endpoint: Endpoint, needs: tuple[str, ...] = ()) -> str:
        # In a process of its own: the driver waits for ever on a server that is frozen.
        try:
            with Worker(replace, endpoint) as worker:
                worker.call(60, _import_driver)
                return worker.call(PROBE_TIMEOUT_S, version_at)
        except (Unavailable, WorkerTimeout, WorkerDied) as reason:
            raise Unavailable(
                f"cannot use the external TypeDB: {str(reason).rstrip('.')}. "
                "Check TYPEDB_ADDR, TYPEDB_USER and TYPEDB_PASSWORD, or `connection`."
            ) from None


class ManagedTypeDb(ManagedServer):
    def __init__(self, home: Path, folder: Path, settings: Settings) -> None:
        self._home = home
        self._folder = folder
        self._settings = settings
        self._port = free_port()
        self._process: GuardedProcess | None = None

    def start(self) -> None:
        require_free(self._port, "TypeDB")
        address = f"{LOOPBACK}:{self._port}"
        places: Settings = {
            "server.listen-address": address,
            "storage.data-directory": str(self._folder / "data"),
            "logging.directory": str(self._folder / "logs"),
        }
        flags = with_fixed(self._settings, _PRIVATE | places, "TypeDB").items()
        command = [str(_program(self._home)), *(f"--{k}={setting_text(v)}" for k, v in flags)]
        variables = {k: v for k, v in os.environ.items() if not k.startswith("TYPEDB_")}
        self._process = GuardedProcess(command, self._folder, env=variables)

        password_file = self._folder / "password"
        is_new = not password_file.exists()
        password = _STOCK_PASSWORD if is_new else password_file.read_text()
        self.endpoint = Endpoint(
            LOOPBACK, self._port, _STOCK_USER, password, uri=address, managed=True
        )
        self._process.wait_until(self._answers, "TypeDB")
        if is_new:
            password = secrets.token_urlsafe(24)
            with connect(self.endpoint) as driver:
                driver.users.get(_STOCK_USER).update_password(password)
            write_secret(password_file, password)
            self.endpoint = replace(self.endpoint, password=password)

    def stop(self, grace_s: float = 60) -> None:
        if self._process is not None:
            self._process.stop(grace_s)

    def _answers(self) -> bool:
        try:
            version_at(self.endpoint)
        except Unavailable as error:
            assert self._process is not None
            self._process.client_error = error
            return False
        return True


def _import_driver(_: Endpoint) -> None:
    import typedb.driver  # noqa: F401


def _program(home: Path) -> Path:
    """The server itself. The `typedb` script beside it fails in a folder with spaces."""
    return home / "server" / "typedb_server_bin"


def _config(home: Path) -> list[Path]:
    """The server reads the file beside it, for whatever no flag sets."""
    return list(home.glob("server/config.yml"))


@cache
def _version(program: Path) -> str | None:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    except OSError:
        return None
    return next((word for word in said.split() if word.startswith("3.")), None)


KIND = TypeDb()
