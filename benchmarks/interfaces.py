"""Does `fs` cost what the matching SQL costs, does `cat` stream, and does `exec` start quickly?

python benchmarks/interfaces.py [--backends duckdb postgres iotdb] [--points 100000]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measuring import print_table

from gatebench.config.tables import ArmConfig, BackendChoice, Scenario
from gatebench.servers.base import Unavailable
from gatebench.tables.access import Access
from gatebench.tables.backends import open_backend
from gatebench.tables.backends.dialect import DIALECTS
from gatebench.tables.basic import basic_fixture, permute
from gatebench.tables.commands.oracle import difference, right_answer
from gatebench.tables.commands.scenarios import Script
from gatebench.tables.interfaces import open_arm
from gatebench.tables.interfaces.arm import Arm
from gatebench.tables.interfaces.parsing import read_output
from gatebench.tables.names import DEFAULT_SNAPSHOT, access_file
from gatebench.tables.snapshot import Snapshot

BOUND = 2
DEVICES = 4
_TAIL = (
    "SELECT * FROM (SELECT * FROM series_a ORDER BY time DESC, device DESC LIMIT 10) AS last_rows "
    "ORDER BY time, device"
)
_READ_ACCESS = "import json, sys; a = json.load(open(sys.argv[1])); "
_CONNECT = {
    "duckdb": "import duckdb; duckdb.connect(a['location'], read_only=True)",
    "postgres": "import psycopg; psycopg.connect(host=a['host'], port=a['port'], user=a['user'], "
    "password=a['password'], dbname=a['location'])",
    "iotdb": "from iotdb.Session import Session; s = Session(a['host'], a['port'], a['user'], "
    "a['password']); s.sql_dialect = 'table'; s.open()",
}
# The process reports its own peak, because the one that `wait4` gives includes its parent's.
_PEAK = (
    "import sys; from gatebench.cli import main; assert main(sys.argv[1:]) == 0; "
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], file=sys.stderr)"
)


def paired(ours: Callable[[], object], theirs: Callable[[], object], pairs: int) -> tuple[str, ...]:
    """Both medians in ms, and their ratio. The two take turns, after one uncounted pair."""
    times: dict[Callable[[], object], list[float]] = {ours: [], theirs: []}
    for pair in range(pairs + 1):
        for action in (ours, theirs) if pair % 2 else (theirs, ours):
            began = time.perf_counter()
            action()
            times[action].append(1000 * (time.perf_counter() - began))
    mine, other = (statistics.median(each[1:]) for each in times.values())
    verdict = "met" if mine <= BOUND * other else "MISSED"
    return f"{mine:.2f}", f"{other:.2f}", f"{mine / other:.2f}×", verdict


def answer(arm: Arm, command: str) -> str:
    reply = arm.run(command, timeout_s=120)
    if reply.error_kind:
        sys.exit(f"{command}: {reply.stderr}")
    return reply.stdout


def on_a_connection(snapshot: Snapshot, access: Access, pairs: int) -> Iterator[tuple[str, ...]]:
    dialect = DIALECTS[access.backend]
    script = Script(snapshot, 42, dialect)
    scenarios: list[Scenario] = ["point", "count"]
    with open_arm("fs", access) as fs, open_arm("sql", access) as sql:
        for scenario in scenarios:
            right = right_answer(scenario, snapshot, script.parameters, dialect)
            calls = []
            for arm in (fs, sql):
                command = script.command(ArmConfig(name=arm.name), scenario)
                assert command is not None
                calls.append(partial(answer, arm, command.text))
                if problem := difference(scenario, read_output(calls[-1](), "csv"), right):
                    sys.exit(f"{command.text}: {problem}")
            yield scenario, *paired(calls[0], calls[1], pairs)
        tails = partial(answer, fs, "tail series_a.csv"), partial(answer, sql, _TAIL)
        if tails[0]() != tails[1]():
            sys.exit("tail and its SQL disagree")
        yield "tail", *paired(*tails, pairs)


def python(*arguments: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stderr


def start_up(file: Path, backend: str, pairs: int) -> Iterator[tuple[str, ...]]:
    connect = partial(python, "-c", _READ_ACCESS + _CONNECT[backend], str(file))
    floors = {"fs": "head -n 0 series_a.csv", "sql": DIALECTS[backend].constant_query}
    for arm, command in floors.items():
        run = partial(
            python, "-m", "gatebench", "exec", f"--access={file}", f"--arm={arm}", command
        )
        yield arm, *paired(run, connect, pairs)


def peak_mb(file: Path, rows: int) -> str:
    options = [f"--access={file}", "--arm=fs", "--format=csv", "--timeout=120"]
    command = "cat series_a.csv" + (f" -n {rows}" if rows else "")
    return f"{int(python('-c', _PEAK, 'exec', *options, command)) / 1000:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", choices=list(DIALECTS), default=list(DIALECTS))
    parser.add_argument("--points", type=int, default=100_000, help="for each of 4 devices")
    parser.add_argument("--pairs", type=int, default=21, help="a third as many for start-up")
    arguments = parser.parse_args()
    whole = permute(basic_fixture(42, DEVICES, arguments.points), DEFAULT_SNAPSHOT)
    snapshot = Snapshot(whole.database, [whole["series_a"]], whole.facts)
    rows = DEVICES * arguments.points
    queries, starts, peaks = [], [], []
    for name in arguments.backends:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            try:
                with open_backend(BackendChoice(backend=name), root) as backend:
                    backend.load(DEFAULT_SNAPSHOT, snapshot)
                    file, engine = access_file(DEFAULT_SNAPSHOT, root), backend.version
                    measured = on_a_connection(snapshot, Access.read(file), arguments.pairs)
                    queries += [(engine, *line) for line in measured]
                    measured = start_up(file, name, max(1, arguments.pairs // 3))
                    starts += [(engine, *line) for line in measured]
                    peaks.append([engine, *(peak_mb(file, n) for n in (10, rows // 4, 0))])
            except Unavailable as reason:
                print(f"{name} was not measured: {reason}\n")
    bound = f"within {BOUND}×"
    print(f"On an open connection, {rows:,} rows:\n")
    print_table(["engine", "command", "fs, ms", "SQL, ms", "ratio", bound], queries)
    print("Start-up of `gatebench exec`, against Python importing the driver and connecting:\n")
    print_table(["engine", "arm", "exec, ms", "driver, ms", "ratio", bound], starts)
    print("Peak memory of `gatebench exec --arm fs cat`, in MB:\n")
    print_table(["engine", *(f"{n:,} rows" for n in (10, rows // 4, rows))], peaks)


if __name__ == "__main__":
    main()
