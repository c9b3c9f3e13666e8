"""The queries suite's load of one table, against each SQL engine's own bulk path.

    python benchmarks/queries_loading.py [--rows 10000000] [--repeats 3] [--engines duckdb ...]

Both sides make the same table and indexes, with the same settings, and take turns. The rival starts
from a file that is ready for it; gatebench starts from Parquet. Needs psql and the sqlite3 shell.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import duckdb
from measuring import print_table

from gatebench.config.base import ServerChoice
from gatebench.queries.data.schema import Column, Fixture, Table
from gatebench.queries.engines.base import QueryEngine, Site
from gatebench.queries.engines.duckdb import DuckDb
from gatebench.queries.engines.postgres import Postgres
from gatebench.queries.engines.sqlite import Sqlite
from gatebench.servers.access import open_server
from gatebench.servers.base import Endpoint

Result = TypeVar("Result")

NO_TIMEOUT_S = 86_400

COLUMNS = [
    Column(name="id", kind="integer"),
    Column(name="customer", kind="integer"),
    Column(name="weight", kind="float"),
    Column(name="price", kind="decimal", precision=9, scale=2),
    Column(name="note", kind="text"),
    Column(name="paid", kind="boolean"),
    Column(name="day", kind="date"),
    Column(name="placed", kind="timestamp"),
    Column(name="items", kind="integer", is_list=True),
]
ROWS = """
SELECT i AS id, (hash(i) % 1000000)::BIGINT AS customer, hash(i, 1) / 1e17 AS weight,
       ((hash(i, 2) % 1000000) / 100)::DECIMAL(9, 2) AS price,
       CASE WHEN i % 10 > 0 THEN 'note ' || md5(i::VARCHAR)[:12] END AS note, i % 3 = 0 AS paid,
       DATE '2020-01-01' + (hash(i, 3) % 2000)::INTEGER AS day,
       TIMESTAMP '2020-01-01' + to_seconds(hash(i, 4) % 100000000) AS placed,
       range(i % 100, i % 100 + i % 4) AS items
FROM range({rows}) AS numbers(i)"""

DUCKDB = """
CREATE TABLE orders AS FROM 'orders.parquet';
CREATE UNIQUE INDEX by_id ON orders (id);
CREATE INDEX by_customer ON orders (customer);
ANALYZE;
CHECKPOINT"""
PSQL = r"""
BEGIN;
CREATE TABLE orders (id bigint, customer bigint, weight double precision, price numeric(9, 2),
                     note text, paid boolean, day date, placed timestamp, items bigint[]);
\copy orders FROM 'postgres.csv' (FORMAT csv, FREEZE)
COMMIT;
ALTER TABLE orders ADD PRIMARY KEY (id);
CREATE INDEX ON orders (customer);
VACUUM ANALYZE orders;"""
SQLITE = """
PRAGMA cache_size = -512000;
BEGIN;
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, weight REAL, price REAL,
                     note TEXT, paid INTEGER, day TEXT, placed TEXT, items TEXT);
.import --csv sqlite.csv orders
CREATE INDEX by_customer ON orders (customer);
ANALYZE;
COMMIT;"""


def write_files(folder: Path, rows: int, engines: list[str]) -> None:
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        orders = db.sql(ROWS.format(rows=rows))
        orders.write_parquet(str(folder / "orders.parquet"))
        for engine, opening, closing in (("postgres", "{", "}"), ("sqlite", "[", "]")):
            if engine in engines:
                items = f"'{opening}' || array_to_string(items, ',') || '{closing}'"
                ready = orders.select(f"* REPLACE (paid::INTEGER AS paid, {items} AS items)")
                ready.write_csv(str(folder / f"{engine}.csv"), header=False)


def by_duckdb(site: Site) -> None:
    with duckdb.connect(site.folder / DuckDb.store_name) as db:
        db.execute("SET enable_progress_bar = false")
        db.execute(DUCKDB)


def by_psql(site: Site) -> None:
    at = site.endpoint
    command = ["psql", "-qX", "-v", "ON_ERROR_STOP=1", f"--host={at.host}", f"--port={at.port}"]
    command += [f"--username={at.user}", site.database]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    variables["PGPASSWORD"] = at.password or ""
    subprocess.run(command, input=PSQL, text=True, env=variables, check=True)


def by_sqlite_shell(site: Site) -> None:
    command = ["sqlite3", "-bail", str(site.folder / Sqlite.store_name)]
    subprocess.run(command, input=SQLITE, text=True, check=True)


RIVALS: dict[str, tuple[type[QueryEngine], str, Callable[[Site], None]]] = {
    "duckdb": (DuckDb, "CREATE TABLE AS from Parquet", by_duckdb),
    "postgres": (Postgres, r"psql \copy from CSV", by_psql),
    "sqlite": (Sqlite, "sqlite3 .import from CSV", by_sqlite_shell),
}


def theirs(name: str, site: Site, folder: Path) -> float:
    adapter, _, load = RIVALS[name]
    adapter(site).create()
    os.chdir(folder)
    began = time.perf_counter()
    load(site)
    return time.perf_counter() - began


def ours(name: str, site: Site, folder: Path, read_back: bool) -> tuple[float, float, float]:
    """The seconds of the load and of the read-back, and this process's peak memory in MB."""
    engine = RIVALS[name][0](site)
    engine.create()
    began = time.perf_counter()
    engine.connect(NO_TIMEOUT_S)
    engine.load(folder)
    loaded = time.perf_counter()
    if read_back:
        (table,) = engine.tables
        assert sum(map(len, engine.read_back(table))) == table.rows
    read = time.perf_counter()
    engine.close()
    # Not getrusage, whose figure starts from the parent's.
    (peak_kb,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return loaded - began, read - loaded, int(peak_kb) * 1024 / 1e6


def in_new_process(work: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def compare(name: str, fixture: Fixture, folder: Path, repeats: int) -> list[object]:
    with ExitStack() as stack:
        store = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        endpoint = Endpoint()
        if name == "postgres":
            endpoint = stack.enter_context(open_server(name, ServerChoice(), store)).endpoint
        site = Site(store, "gatebench_loading", endpoint, {}, fixture)
        rival, own = [], []
        for turn in range(repeats):
            rival.append(in_new_process(theirs, name, site, folder))
            own.append(in_new_process(ours, name, site, folder, turn == 0))
    loads, read_backs, peaks = zip(*own, strict=True)
    their_s, our_s = statistics.median(rival), statistics.median(loads)
    figures = [f"{their_s:.1f}", f"{our_s:.1f}", f"{our_s / their_s:.2f}×", f"{read_backs[0]:.1f}"]
    return [name, RIVALS[name][1], *figures, f"{max(peaks):.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--engines", nargs="+", choices=list(RIVALS), default=list(RIVALS))
    options = parser.parse_args()
    orders = Table(
        name="orders",
        columns=COLUMNS,
        rows=options.rows,
        key="id",
        indexes=[["customer"]],
        content_hash="",
    )
    fixture = Fixture(tables=[orders], content_hash="")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        in_new_process(write_files, folder, options.rows, options.engines)
        rows = [compare(name, fixture, folder, options.repeats) for name in options.engines]
    print(f"{options.rows:,} rows of {len(COLUMNS)} columns; medians of {options.repeats}\n")
    header = ["engine", "its own path", "its own, s", "gatebench, s", "ratio", "read back, s"]
    print_table([*header, "gatebench's peak, MB"], rows)


if __name__ == "__main__":
    main()
