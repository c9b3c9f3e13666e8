"""Neo4j: where to find it, and how to run a private one."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.config.base import Connection, Settings
from gatebench.core.errors import one_line
from gatebench.core.files import write_secret, write_text
from gatebench.servers import maven, neo4j_jvm
from gatebench.servers.base import (
    LOOPBACK,
    PROBE_TIMEOUT_S,
    Endpoint,
    Installation,
    ManagedServer,
    ServerKind,
    Unavailable,
    free_port,
    listens,
    password_for,
    require_free,
    with_fixed,
)
from gatebench.servers.process import GuardedProcess

if TYPE_CHECKING:
    import neo4j

PATH_VARIABLE = "GATEBENCH_NEO4J_PATH"
HEAP = neo4j_jvm.HEAP
DEFAULT_SETTINGS: Settings = {HEAP: "2g", "server.memory.pagecache.size": "1g"}

_java = partial(maven.find_java, least=17, title="Neo4j")
_STOCK_ACCOUNT = "neo4j"

# These shorten the start and the stop, and have no bearing on a query.
_HOUSEKEEPING: Settings = {
    "db.tx_log.preallocate": False,
    "db.tx_log.rotation.retention_policy": "keep_none",
    "internal.dbms.bolt.netty_server_shutdown_quiet_period": 0,
}
_PRIVATE: Settings = {
    "server.default_listen_address": LOOPBACK,
    "server.bolt.enabled": True,
    "server.http.enabled": False,
    "server.https.enabled": False,
    "dbms.security.auth_enabled": True,
    "dbms.usage_report.enabled": False,
    "server.bolt.telemetry.enabled": False,
}
# Without it, the server would pass over a setting that it does not know.
_STRICT: Settings = {"server.config.strict_validation.enabled": True}
# A new JVM spends seconds on planning its first traversal, which must not count against a query's
# timeout. So a server is ready once it has answered this one, which finds nothing.
_FIRST_TRAVERSAL = (
    "MATCH (a:Node {id: -1})-[:Edge*1..2]->(b) WITH DISTINCT a, b WHERE b <> a RETURN count(*)"
)
# Classes that are already parsed and verified. It holds no compiled code.
_CLASS_ARCHIVE = "classes.jsa"
_CLASS_ARCHIVE_TRAINING = (
    "CREATE CONSTRAINT FOR (n:Node) REQUIRE n.id IS UNIQUE",
    "UNWIND [1, 2] AS id CREATE (:Node {id: id})-[:Edge]->(:Node {id: -id})",
    "MATCH (:Node {id: 1})-[:Edge*1..3]->(b) WITH DISTINCT b RETURN count(b)",
)


def connect(endpoint: Endpoint, patience_s: float = 30) -> "neo4j.Driver":
    import neo4j

    return neo4j.GraphDatabase.driver(
        endpoint.uri or "",
        auth=(endpoint.user or "", endpoint.password) if endpoint.password else None,
        connection_timeout=patience_s,
        connection_acquisition_timeout=patience_s,
        notifications_min_severity="OFF",
        telemetry_disabled=True,
    )


def version_of(session: "neo4j.Session") -> str:
    listing = session.run("CALL dbms.components() YIELD name, versions, edition")
    _, versions, edition = next(row for row in listing.values() if row[0] == "Neo4j Kernel")
    return f"Neo4j {versions[0]} {edition}"


class Neo4j(ServerKind):
    def find(self, path: str | None, needs: tuple[str, ...] = ()) -> Installation:
        found = maven.find_jars("neo4j", "Neo4j", "neo4j", path or os.environ.get(PATH_VARIABLE))
        return maven.with_java(found, neo4j_jvm.launch_of(found.home).java)

    def install(self) -> Installation:
        _java()
        installation = self.find(str(maven.install_jars("neo4j")))
        archive = installation.home / _CLASS_ARCHIVE
        if not archive.exists() or _is_older(archive, installation.home / "pom.xml", _java()):
            archive.unlink(missing_ok=True)
            _archive_classes(installation.home)
        return installation

    def managed(
        self, installation: Installation, folder: Path, settings: Settings
    ) -> ManagedServer:
        archive = installation.home / _CLASS_ARCHIVE
        options = [f"-XX:SharedArchiveFile={archive}"] if archive.exists() else []
        return ManagedNeo4j(installation.home, folder, DEFAULT_SETTINGS | settings, options)

    def external(self, connection: Connection) -> Endpoint:
        uri = connection.uri or os.environ.get("NEO4J_URI")
        if not connection.uri and (connection.host or connection.port or not uri):
            host = connection.host or "localhost"
            uri = f"bolt://{f'[{host}]' if ':' in host else host}:{connection.port or 7687}"
        if uri and "@" in uri:
            raise Unavailable("move the account from NEO4J_URI to NEO4J_USER and NEO4J_PASSWORD")
        user = connection.user or os.environ.get("NEO4J_USER") or os.environ.get("NEO4J_USERNAME")
        return Endpoint(
            uri=uri,
            user=user or _STOCK_ACCOUNT,
            password=password_for(connection, "NEO4J_PASSWORD"),
            database=connection.database or os.environ.get("NEO4J_DATABASE"),
        )

    def external_version(self, endpoint: Endpoint, needs: tuple[str, ...] = ()) -> str:
        from neo4j.exceptions import DriverError, Neo4jError

        try:
            with (
                connect(endpoint, PROBE_TIMEOUT_S) as driver,
                driver.session(database=endpoint.database) as session,
            ):
                return version_of(session)
        except (DriverError, Neo4jError, ValueError) as error:
            said = error.message if isinstance(error, Neo4jError) else str(error)
            raise Unavailable(
                f"cannot use the external Neo4j: {one_line(said, 250).rstrip('.')}. "
                "Check NEO4J_URI, NEO4J_USER and NEO4J_PASSWORD, or `connection`."
            ) from None


class ManagedNeo4j(ManagedServer):
    def __init__(
        self, home: Path, folder: Path, settings: Settings, jvm_options: Sequence[str]
    ) -> None:
        self._home = home
        self._folder = folder
        self._settings = settings
        self._jvm_options = jvm_options
        self._port = free_port()
        self._process: GuardedProcess | None = None

    def start(self) -> None:
        require_free(self._port, "Neo4j")
        self._write_configuration()
        java, main_class = neo4j_jvm.launch_of(self._home)
        command = [str(java), *neo4j_jvm.options(self._settings), *self._jvm_options]
        command += ["-cp", maven.class_path(self._home), main_class]
        command += [f"--home-dir={self._folder}", f"--config-dir={self._folder / 'conf'}"]
        # The JVM decodes paths by the locale. NEO4J_* variables are meant for another server.
        variables = {k: v for k, v in os.environ.items() if not k.startswith("NEO4J_")}
        variables["LC_ALL"] = "C.UTF-8"
        self._process = GuardedProcess(command, self._folder, env=variables)
        self._process.wait_until(lambda: listens(self._port), "Neo4j")

        password_file = self._folder / "password"
        if not password_file.exists():
            self._process.wait_until(lambda: self._replace_stock_password(password_file), "Neo4j")
        self.endpoint = self._endpoint(password_file.read_text(), "neo4j")
        self._process.wait_until(lambda: self._succeeds(self.endpoint, _FIRST_TRAVERSAL), "Neo4j")

    def stop(self, grace_s: float = 60) -> None:
        if self._process is not None:
            self._process.stop(grace_s)

    def _write_configuration(self) -> None:
        address: Settings = {"server.bolt.listen_address": f"{LOOPBACK}:{self._port}"}
        settings = with_fixed(_HOUSEKEEPING | self._settings, _PRIVATE | _STRICT | address, "Neo4j")
        write_text(self._folder / "conf" / "neo4j.conf", maven.properties_text(settings))

    def _endpoint(self, password: str, database: str) -> Endpoint:
        uri = f"bolt://{LOOPBACK}:{self._port}"
        return Endpoint(LOOPBACK, self._port, _STOCK_ACCOUNT, password, database, uri, managed=True)

    def _replace_stock_password(self, file: Path) -> bool:
        old, new = _STOCK_ACCOUNT, secrets.token_urlsafe(24)
        change = "ALTER CURRENT USER SET PASSWORD FROM $old TO $new"
        if changed := self._succeeds(self._endpoint(old, "system"), change, old=old, new=new):
            write_secret(file, new)
        return changed

    def _succeeds(self, endpoint: Endpoint, statement: str, **parameters: str) -> bool:
        assert self._process is not None
        self._process.client_error = _error_from(endpoint, statement, **parameters)
        return self._process.client_error is None


def _error_from(endpoint: Endpoint, statement: str, **parameters: str) -> Exception | None:
    from neo4j.exceptions import DriverError, Neo4jError

    try:
        with connect(endpoint) as driver, driver.session(database=endpoint.database) as session:
            session.run(statement, dict(parameters)).consume()
    except (DriverError, Neo4jError) as error:
        return error
    return None


def _is_older(file: Path, *others: Path) -> bool:
    return any(file.stat().st_mtime < other.stat().st_ctime for other in others)


def _archive_classes(home: Path) -> None:
    """Run a server once, and have its JVM save the classes it loaded for later starts."""
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        archive = Path(scratch, _CLASS_ARCHIVE)
        options = [f"-XX:ArchiveClassesAtExit={archive}", "-Xlog:cds*=off"]
        server = ManagedNeo4j(home, Path(scratch), DEFAULT_SETTINGS, options)
        try:
            server.start()
            for statement in _CLASS_ARCHIVE_TRAINING:
                _error_from(server.endpoint, statement)
        finally:
            server.stop(grace_s=300)
        if archive.exists():  # Not every JVM can make one.
            shutil.move(archive, home / _CLASS_ARCHIVE)


KIND = Neo4j()
