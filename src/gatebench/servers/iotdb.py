"""Apache IoTDB: where to find it, and how to run a private one."""

import os
import secrets
import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatebench.config.base import Connection, Settings
from gatebench.core.contents import files_under
from gatebench.core.errors import one_line
from gatebench.core.files import read_json, write_json, write_secret, write_text
from gatebench.core.workflow import workflow_file
from gatebench.servers import maven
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
    with_fixed,
)
from gatebench.servers.guard import server_process
from gatebench.servers.process import GuardedProcess

if TYPE_CHECKING:
    from gatebench.servers.iotdb_link import Link

PATH_VARIABLE = "GATEBENCH_IOTDB_PATH"
HEAP = "heap"

_SIMPLE = "org.apache.iotdb.consensus.simple.SimpleConsensus"
# One node has nobody to agree with. The ConfigNode keeps Ratis all the same: with this protocol,
# it forgets every database at a restart.
_ONE_NODE: Settings = {
    f"{part}_consensus_protocol_class": _SIMPLE for part in ("schema_region", "data_region")
}
# `heap` is the DataNode JVM's. The others are IoTDB's own.
DEFAULT_SETTINGS: Settings = {
    HEAP: "2g",
    # With the stock 1 MB, a sorted scan of 400,000 rows fails. Each sort reserves all of it.
    "sort_buffer_size_in_bytes": 16 * 2**20,
    "data_region_group_extension_policy": "CUSTOM",
    "default_data_region_group_num_per_database": 1,
    "cn_metric_level": "OFF",
    "dn_metric_level": "OFF",
}

_java = partial(maven.find_java, least=11, title="IoTDB")
_STOCK_ACCOUNT = "root"
# It ignores its address settings, and lets any account do anything to any table. The classes in
# envs/iotdb mend both.
OPEN_RELEASE = "IoTDB 2.0.1-beta"
_MENDS = "mends"
# The cluster records these, so they stay for the life of its data.
_PORTS = (
    *("cn_internal_port", "cn_consensus_port", "dn_internal_port", "dn_rpc_port"),
    *("dn_mpp_data_exchange_port", "dn_schema_region_consensus_port"),
    "dn_data_region_consensus_port",
)
_OPENED = ("java.lang", "java.util", "java.util.concurrent", "java.nio", "java.io", "java.net")
_LOGGING = """\
<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d %level %logger{0} %msg%n%ex{2}</pattern></encoder>
  </appender>
  <root level="WARN"><appender-ref ref="out"/></root>
</configuration>
"""


def connect(endpoint: Endpoint, **options: Any) -> "Link":
    from gatebench.servers.iotdb_link import Link

    address = (endpoint.host or LOOPBACK, endpoint.port or 6667)
    return Link(address, endpoint.user or "", endpoint.password or "", **options)


def version_at(endpoint: Endpoint, timeout_s: float = 30) -> str:
    with connect(endpoint, timeout_s=timeout_s) as link:
        return f"IoTDB {link.fetch('SHOW VERSION', timeout_s)[0][0]}"


class IotDb(ServerKind):
    def find(self, path: str | None, needs: tuple[str, ...] = ()) -> Installation:
        place = path or os.environ.get(PATH_VARIABLE)
        found = maven.find_jars("iotdb", "IoTDB", "iotdb-server", place)
        if found.version == OPEN_RELEASE and not (found.home / _MENDS).is_dir():
            raise Unavailable(
                f"{found.version} at {found.home} would be open to anyone. "
                "Run `gatebench install iotdb`, and use that one."
            )
        found = maven.with_java(found, _java())
        require_driver()
        return replace(found, files=(*found.files, *files_under(found.home / _MENDS)))

    def install(self) -> Installation:
        _java()
        home = maven.install_jars("iotdb")
        shutil.rmtree(home / _MENDS, ignore_errors=True)
        if maven.find_jars("iotdb", "IoTDB", "iotdb-server", None).version == OPEN_RELEASE:
            _compile_mends(home)
        return self.find(str(home))

    def managed(
        self, installation: Installation, folder: Path, settings: Settings
    ) -> ManagedServer:
        return ManagedIotDb(installation.home, folder, DEFAULT_SETTINGS | settings)

    def external(self, connection: Connection) -> Endpoint:
        port = str(connection.port or os.environ.get("IOTDB_PORT", "6667"))
        if not (port.isdecimal() and 0 < int(port) < 2**16):
            raise Unavailable(f"IOTDB_PORT must be a port's number, not {port!r}")
        return Endpoint(
            host=connection.host or os.environ.get("IOTDB_HOST", LOOPBACK),
            port=int(port),
            user=connection.user or os.environ.get("IOTDB_USER", _STOCK_ACCOUNT),
            password=password_for(connection, "IOTDB_PASSWORD"),
        )

    def external_version(self, endpoint: Endpoint, needs: tuple[str, ...] = ()) -> str:
        require_driver()
        from gatebench.servers.iotdb_link import LinkError

        try:
            return version_at(endpoint, PROBE_TIMEOUT_S)
        except LinkError as error:
            raise Unavailable(
                f"cannot use the external IoTDB: {one_line(error, 250).rstrip('.')}. "
                "Check IOTDB_HOST, IOTDB_PORT, IOTDB_USER and IOTDB_PASSWORD, or `connection`."
            ) from None


class ManagedIotDb(ManagedServer):
    """A ConfigNode and a DataNode."""

    def __init__(self, home: Path, folder: Path, settings: Settings) -> None:
        self._home = home
        self._folder = folder
        self._settings = settings
        self._processes: list[GuardedProcess] = []

    def start(self) -> None:
        ports = self._ports()
        self._write_configuration(ports)
        config_node = self._launch("confignode", "confignode.service.ConfigNode", "512m")
        config_node.wait_until(lambda: listens(ports["cn_internal_port"]), "IoTDB's ConfigNode")
        self._require_loopback("confignode")
        data_node = self._launch("datanode", "db.service.DataNode", str(self._settings[HEAP]))
        password_file = self._folder / "password"
        if not password_file.exists():
            write_secret(password_file, new_password())
        self.endpoint = Endpoint(
            LOOPBACK, ports["dn_rpc_port"], _STOCK_ACCOUNT, password_file.read_text(), managed=True
        )
        data_node.wait_until(self._answers, "IoTDB's DataNode")
        self._require_loopback("datanode")

    def stop(self, grace_s: float = 60) -> None:
        while self._processes:
            self._processes.pop().stop(grace_s)

    def _ports(self) -> dict[str, int]:
        file = self._folder / "ports.json"
        if not file.exists():
            drawn: set[int] = set()
            while len(drawn) < len(_PORTS):
                drawn.add(free_port())
            write_json(file, dict(zip(_PORTS, drawn, strict=True)))
        ports: dict[str, int] = read_json(file)
        for port in ports.values():
            if listens(port):
                raise Unavailable(
                    f"IoTDB did not start: another program has port {port}, and its data is tied "
                    f"to that port. Free it, or delete {self._folder.parent} to load afresh."
                )
        return ports

    def _write_configuration(self, ports: dict[str, int]) -> None:
        seed = f"{LOOPBACK}:{ports['cn_internal_port']}"
        # As shipped, the DataNode takes clients on every address.
        fixed: Settings = {
            **_ONE_NODE,
            **ports,
            **dict.fromkeys(("cn_seed_config_node", "dn_seed_config_node"), seed),
            **dict.fromkeys(("cn_internal_address", "dn_internal_address"), LOOPBACK),
            "dn_rpc_address": LOOPBACK,
        }
        settings = with_fixed(self._settings, fixed, "IoTDB")
        text = maven.properties_text({k: v for k, v in settings.items() if k != HEAP})
        write_text(self._folder / "conf" / "iotdb-system.properties", text)
        write_text(self._folder / "conf" / "logback.xml", _LOGGING)

    def _launch(self, node: str, entry: str, heap: str) -> GuardedProcess:
        """Its paths are relative, so that the project can move."""
        places = {f"{name}_HOME": "." for name in ("IOTDB", "IOTDB_DATA", "CONFIGNODE", "TSFILE")}
        places |= {f"{name}_CONF": "conf" for name in ("IOTDB", "CONFIGNODE", "TSFILE")}
        properties = places | {
            "logback.configurationFile": "conf/logback.xml",
            "slf4j.provider": "ch.qos.logback.classic.spi.LogbackServiceProvider",
            "file.encoding": "UTF-8",
        }
        command = [str(_java()), f"-Xmx{heap}", *(f"-D{k}={v}" for k, v in properties.items())]
        command += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED]
        classes = [str(self._home / _MENDS), maven.class_path(self._home)]
        command += ["-cp", os.pathsep.join(classes), f"org.apache.iotdb.{entry}", "-s"]
        (self._folder / node).mkdir(exist_ok=True)
        # The JVM decodes paths by the locale.
        variables = {**os.environ, "LC_ALL": "C.UTF-8"}
        process = GuardedProcess(command, self._folder / node, cwd=self._folder, env=variables)
        self._processes.append(process)
        return process

    def _require_loopback(self, node: str) -> None:
        process = server_process(self._folder / node)
        for each in process.net_connections("tcp") if process else ():
            if each.status == "LISTEN" and not each.laddr.ip.endswith(LOOPBACK):
                raise Unavailable(
                    f"IoTDB listens on {each.laddr.ip}, beyond this machine, so it was stopped. "
                    "Take out the setting that opens that port, or use `server: external`."
                )

    def _answers(self) -> bool:
        from gatebench.servers.iotdb_link import LinkError

        try:
            try:
                link = connect(self.endpoint)
            except LinkError as error:
                if error.code is None:
                    raise
                self._replace_stock_password()
                link = connect(self.endpoint)
            with link:
                return all("Running" in node for node in link.fetch("SHOW DATANODES"))
        except LinkError as error:
            self._processes[-1].client_error = error
            return False

    def _replace_stock_password(self) -> None:
        stock = Endpoint(LOOPBACK, self.endpoint.port, _STOCK_ACCOUNT, _STOCK_ACCOUNT)
        with connect(stock, dialect="tree") as link:
            link.fetch(f"ALTER USER {_STOCK_ACCOUNT} SET PASSWORD '{self.endpoint.password}'")


def new_password() -> str:
    """At most 32 characters, and of every class that a release may ask for."""
    return f"Gb_{secrets.token_hex(14)}"


def _compile_mends(home: Path) -> None:
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        classes = Path(scratch, _MENDS)
        jars = os.pathsep.join(map(str, home.glob("lib/*.jar")))
        sources = workflow_file("envs/iotdb").glob("*.java")
        compiler = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none"]
        if subprocess.run([_java(), *compiler, "-cp", jars, "-d", classes, *sources]).returncode:
            raise Unavailable("cannot compile envs/iotdb. It needs a JDK, and not only a JRE.")
        classes.rename(home / _MENDS)


def require_driver() -> None:
    if find_spec("iotdb") is None:
        raise Unavailable("IoTDB's driver is missing. Run `pip install 'gatebench[iotdb]'`.")


KIND = IotDb()
