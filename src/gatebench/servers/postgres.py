"""PostgreSQL: where to find it, and how to run a private one."""

import os
import pwd
import re
import secrets
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatebench.config.base import Connection, Settings
from gatebench.core.errors import one_line
from gatebench.core.files import write_secret
from gatebench.core.workflow import workflow_file
from gatebench.servers.base import (
    LOOPBACK,
    PROBE_TIMEOUT_S,
    Endpoint,
    Installation,
    ManagedServer,
    ServerKind,
    Unavailable,
    cache_folder,
    free_port,
    password_for,
    require_free,
    running_as_root,
    setting_text,
    with_fixed,
)
from gatebench.servers.process import GuardedProcess

if TYPE_CHECKING:
    import psycopg

SUPERUSER = "gatebench"
PATH_VARIABLE = "GATEBENCH_POSTGRES_PATH"

# Stock PostgreSQL is sized for a tiny machine with spinning disks. JIT compiles every execution of
# a recursive query anew, because the planner overestimates it, and autovacuum would run unasked.
DEFAULT_SETTINGS: Settings = {
    "shared_buffers": "512MB",
    "work_mem": "64MB",
    "maintenance_work_mem": "256MB",
    "random_page_cost": 1.1,
    "jit": False,
    "autovacuum": False,
}

_PLAIN_LOOPBACK = {"hostaddr": LOOPBACK, "sslmode": "disable", "gssencmode": "disable"}
# Held while libpq reads the environment, which all threads share.
_ENVIRONMENT = threading.Lock()

_EXTENSION_SOURCES = {
    "age": "a package such as Debian 13's postgresql-17-age",
    "graph": "github.com/Evokoa/pgGraph",
    "ontological": "github.com/uengine-oss/ontological-db",
}

_PACKAGE_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/local/pgsql/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def connect(endpoint: Endpoint, **overrides: Any) -> "psycopg.Connection[tuple[Any, ...]]":
    """An autocommit connection. What the endpoint leaves open, libpq takes from PG* variables."""
    import psycopg

    options: dict[str, Any] = {
        "host": endpoint.host,
        "port": endpoint.port,
        "user": endpoint.user,
        "password": endpoint.password,
        "dbname": endpoint.database,
        "connect_timeout": 10,
        "client_encoding": "UTF8",
        "autocommit": True,
    }
    if not endpoint.managed:
        with _ENVIRONMENT:
            return psycopg.connect(**options | overrides)
    options |= _PLAIN_LOOPBACK
    with _ENVIRONMENT, _variables_hidden():
        return psycopg.connect(**options | overrides)


@contextmanager
def _variables_hidden() -> Iterator[None]:
    """PG* variables are meant for the user's own server. No parameter undoes PGSERVICE or PGTZ."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PG")}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _server_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


class Postgres(ServerKind):
    def find(self, path: str | None, needs: tuple[str, ...] = ()) -> Installation:
        for folder in _candidates(path):
            if (found := _inspect(folder, needs)) is not None:
                return found
        wanted = "PostgreSQL"
        if needs:
            wanted += f" with the extension{'s' * (len(needs) > 1)} {' and '.join(needs)}"
        where = f"at {path}" if path else "on this machine"
        if running_as_root():
            where += " that an unprivileged user can run"
        if needs:
            source = _EXTENSION_SOURCES.get(needs[0], "its makers")
            advice = f"Get it from {source} and name the bin folder in `path` or {PATH_VARIABLE}"
        else:
            advice = "Install your system's postgresql package or run `gatebench install postgres`"
        raise Unavailable(f"no {wanted} {where}. {advice}, or use `server: external`.")

    def install(self) -> Installation:
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if conda is None:
            raise Unavailable(
                "this needs micromamba, mamba or conda on PATH. "
                "Your system's postgresql package works as well."
            )
        prefix = cache_folder() / "postgres"
        definition = workflow_file("envs/postgres.yaml")
        if subprocess.run(
            [conda, "env", "create", "-y", "-p", prefix, "-f", definition]
        ).returncode:
            raise Unavailable(f"{Path(conda).name} could not create {prefix}; see its message")
        return self.find(str(prefix))

    def managed(
        self, installation: Installation, folder: Path, settings: Settings
    ) -> ManagedServer:
        return ManagedPostgres(installation.home, folder, DEFAULT_SETTINGS | settings)

    def external(self, connection: Connection) -> Endpoint:
        variable = os.environ.get
        # Named here as well, so that results go stale when the variables point elsewhere.
        port = connection.port or variable("PGPORT", "")
        database = connection.database or variable("PGDATABASE")
        return Endpoint(
            host=connection.host or variable("PGHOST"),
            port=int(port) if str(port).isdecimal() else None,
            user=connection.user or variable("PGUSER"),
            password=password_for(connection, "PGPASSWORD"),
            database=database or (None if variable("PGSERVICE") else "postgres"),
        )

    def external_version(self, endpoint: Endpoint, needs: tuple[str, ...] = ()) -> str:
        import psycopg

        try:
            with connect(endpoint, connect_timeout=PROBE_TIMEOUT_S) as session:
                version = session.info.parameter_status("server_version") or ""
                listing = "SELECT name, default_version FROM pg_available_extensions"
                offered = dict(session.execute(listing).fetchall())
        except psycopg.Error as error:
            raise Unavailable(
                f"cannot use the external PostgreSQL: {one_line(error, 250)}. "
                "Check PGHOST, PGPORT, PGUSER and PGPASSWORD, or `connection`."
            ) from None
        if missing := [name for name in needs if name not in offered]:
            raise Unavailable(f"install the extension {missing[0]} on the external PostgreSQL")
        return _title(version.split()[0], {name: offered[name] for name in needs})


class ManagedPostgres(ManagedServer):
    def __init__(self, binaries: Path, folder: Path, settings: Settings) -> None:
        self._binaries = binaries
        self._folder = folder
        self._settings = settings
        self._port = free_port()
        self._process: GuardedProcess | None = None

    def start(self) -> None:
        require_free(self._port, "PostgreSQL")
        password_file = self._folder / "password"
        with self._unprivileged_view() as (folder, identity):
            if not (self._folder / "data").exists():
                write_secret(password_file, secrets.token_urlsafe(24))
                self._create_cluster(folder, identity)
            password = password_file.read_text()
            self.endpoint = Endpoint(
                LOOPBACK, self._port, SUPERUSER, password, "postgres", managed=True
            )
            # TCP only: a socket's path may not exceed 107 bytes.
            fixed: Settings = {
                "listen_addresses": LOOPBACK,
                "port": self._port,
                "unix_socket_directories": "",
            }
            command = [str(self._binaries / "postgres"), "-D", f"{folder}/data"]
            for name, value in with_fixed(self._settings, fixed, "PostgreSQL").items():
                command += ["-c", f"{name}={setting_text(value)}"]
            self._process = GuardedProcess(
                command, self._folder, signal.SIGINT, env=_server_environment(), **identity
            )
        self._process.wait_until(self._answers, "PostgreSQL")

    def stop(self, grace_s: float = 60) -> None:
        if self._process is not None:
            self._process.stop(grace_s)

    def _answers(self) -> bool:
        import psycopg

        try:
            connect(self.endpoint).close()
        except psycopg.OperationalError as error:
            assert self._process is not None
            self._process.client_error = error
            return False
        return True

    @contextmanager
    def _unprivileged_view(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The folder as the server sees it, and the Popen arguments that go with that."""
        if not running_as_root():
            yield str(self._folder), {}
            return
        # PostgreSQL refuses root, and no other user may pass through root's home. An inherited
        # descriptor leads straight to the folder, so nothing above it has to be opened up.
        self._folder.chmod(0o711)
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{descriptor}", _unprivileged() | {"pass_fds": [descriptor]}
        finally:
            os.close(descriptor)

    def _create_cluster(self, folder: str, identity: dict[str, Any]) -> None:
        unfinished = self._folder / "data.partial"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(mode=0o700)
        if identity:
            for path in (unfinished, self._folder / "password"):
                os.chown(path, identity["user"], identity["group"])
        command = [str(self._binaries / "initdb"), "-D", f"{folder}/{unfinished.name}"]
        command += ["--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256"]
        command += [f"--username={SUPERUSER}", f"--pwfile={folder}/password"]
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            env=_server_environment(),
            **identity,
        )
        if done.returncode:
            raise Unavailable(f"PostgreSQL's initdb failed: {one_line(done.stderr)}")
        unfinished.rename(self._folder / "data")


def _unprivileged() -> dict[str, Any]:
    if not running_as_root():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "cwd": "/"}


def _candidates(path: str | None) -> Iterator[Path]:
    chosen = [path] if path else filter(None, os.environ.get(PATH_VARIABLE, "").split(os.pathsep))
    for place in chosen:
        folder = Path(place).expanduser().resolve()
        yield from (folder, folder / "bin")
    if path:
        return
    yield cache_folder() / "postgres" / "bin"
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent
    for pattern in _PACKAGE_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)
    yield from sorted(cache_folder().glob("postgres-*/bin"))
    yield from sorted(Path.cwd().glob(".snakemake/conda/*/bin"))


def _inspect(folder: Path, needs: tuple[str, ...]) -> Installation | None:
    server = folder / "postgres"
    if not (server.is_file() and (folder / "initdb").is_file()):
        return None
    extensions = {}
    files = [server]
    for name in needs:
        control = Path(_ask(folder / "pg_config", "--sharedir"), "extension", f"{name}.control")
        if not control.is_file():
            return None
        stated = re.search(r"default_version\s*=\s*'([^']+)'", control.read_text())
        extensions[name] = stated[1] if stated else ""
        files += [control, *sorted(control.parent.glob(f"{name}--*.sql"))]
        files += sorted(Path(_ask(folder / "pg_config", "--pkglibdir")).glob(f"{name}*.*"))
    version = re.search(r"\) (\S+)", _ask(server, "--version"))
    if version is None:
        return None
    return Installation(folder, _title(version[1], extensions), files=tuple(files))


@cache
def _ask(program: Path, flag: str) -> str:
    """What the program prints, or nothing if the server's user cannot run it."""
    try:
        done = subprocess.run([program, flag], capture_output=True, text=True, **_unprivileged())
    except OSError:
        return ""
    return str(done.stdout).strip()


def _title(version: str, extensions: dict[str, str]) -> str:
    return ", ".join([f"PostgreSQL {version}", *map(" ".join, extensions.items())])


KIND = Postgres()
