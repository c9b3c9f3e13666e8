"""TypeDB 3. TypeQL has no variable-length pattern, so there are two ways to ask for one."""

import math
from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from typing import Any

from typedb.driver import QueryOptions, TransactionOptions, TransactionType, TypeDBDriverException

from gatebench.core.errors import GatebenchError
from gatebench.core.files import size_on_disk
from gatebench.graph.engines.base import Call, Engine, Wording, each_depth
from gatebench.graph.model import Graph
from gatebench.graph.queries import PROP_SCAN_BELOW, Query
from gatebench.servers import typedb as server

_BATCH_ROWS = 5_000
_WRITERS = 2
_ERRAND_S = 60

_MARK = "gatebench-holds"
_SCHEMA = f"""\
define
attribute {_MARK} @independent, value string;
attribute id, value integer;
attribute val, value integer;
attribute name, value string;
entity node, owns id @key, owns val, owns name, plays edge:src, plays edge:dst;
relation edge, relates src, relates dst;"""

_INSERT_NODES = """\
given $id: integer, $val: integer, $name: string;
insert $n isa node, has id == $id, has val == $val, has name == $name;
select $id, $n;"""

_INSERT_EDGES = "given $a: node, $b: node; insert edge (src: $a, dst: $b); reduce $count = count;"

# A document for each node: the driver spends far more on a row than on a number in JSON.
# Without `$e`, parallel edges would come back as one.
_EVERYTHING = """\
match $a isa node, has id $id, has val $val, has name $name;
fetch {
  "id": $id, "val": $val, "name": $name,
  "targets": [match $e isa edge (src: $a, dst: $b); $b has id $dst; fetch { "id": $dst };]
};"""

# It counts upwards, so the engine tables its answers. A function that calls itself with
# `$hops - 1` overflows the server's stack near 1,000 hops.
_WITHIN = """\
with fun within($a: node, $hops: integer) -> { node, integer }:
  match { edge (src: $a, dst: $b); let $depth = 1; } or {
    let $via, $before in within($a, $hops); $before < $hops;
    edge (src: $via, dst: $b); let $depth = $before + 1;
  };
  return { $b, $depth };
"""

_START = "match $a isa node, has id {start};"
_CONNECTION_LOST = ("[CXN", "closed unexpectedly", "transport error", "h2 protocol error")


class TypeDb(Engine):
    """Spells out each depth, as one branch of a disjunction."""

    errors = (TypeDBDriverException,)
    language = "typeql"
    floor = "match let $one = 1;"
    floor_note = "like every TypeDB query here, it opens and closes a read transaction"
    loading = "batched inserts through `given` rows, on two connections; the engine's own indexes"
    warmup_calls = 10

    def create(self) -> None:
        if self.site.settings and not self.site.endpoint.managed:
            raise GatebenchError("`settings` cannot be applied to an external TypeDB; remove them")
        exists = self.holds() is not None
        self.connect(_ERRAND_S)
        with closing(self):
            if exists:
                self.driver.databases.get(self.site.database).delete()
            self.driver.databases.create(self.site.database)
            self._commit(_SCHEMA, kind=TransactionType.SCHEMA)

    def mark(self, content_hash: str) -> None:
        self._commit(f"match $mark isa {_MARK}; delete $mark;")
        self._commit(f'insert $mark isa {_MARK} "{content_hash}";')

    def holds(self) -> str | None:
        name = self.site.database
        self.connect(_ERRAND_S)
        with closing(self):
            if not self.driver.databases.contains(name):
                return None
            if _MARK not in self.driver.databases.get(name).type_schema():
                raise GatebenchError(
                    f"the database {name} exists and gatebench did not create it, so it is left "
                    "alone. Use another server."
                )
            return "".join(mark for (mark,) in self._read(f"match $mark isa {_MARK};", "mark"))

    def connect(self, timeout_s: float) -> None:
        self.driver = server.connect(self.site.endpoint)
        # Only a transaction has a timeout, counted from its opening. So each query opens its own.
        self.limit = TransactionOptions(transaction_timeout_millis=math.ceil(timeout_s * 1000))
        self.options = QueryOptions(include_instance_types=False, prefetch_size=10_000)

    def close(self) -> None:
        self.driver.close()

    def version(self) -> str:
        return str(self.driver.server_version())

    def load(self, graph: Graph) -> None:
        # Edges name their ends by the handles that the inserts return, which spares two lookups.
        handles = {}
        for batch in graph.nodes.to_batches(_BATCH_ROWS):
            for row in self._commit(_INSERT_NODES, batch.to_pylist()):
                handles[row.get("id").get_integer()] = row.get("n")

        def insert(batch: Any) -> None:
            ends = zip(*(column.to_pylist() for column in batch), strict=True)
            self._commit(_INSERT_EDGES, (["a", "b"], [[handles[a], handles[b]] for a, b in ends]))

        with ThreadPoolExecutor(_WRITERS) as writers:
            list(writers.map(insert, graph.edges.to_batches(_BATCH_ROWS)))

    def read_back(self) -> Graph:
        edges: list[tuple[int, array[int]]] = []

        def nodes() -> Iterator[tuple[int, int, str]]:
            with self._reading() as read:
                for node in read.query(_EVERYTHING, self.options).resolve().as_concept_documents():
                    edges.append((node["id"], array("q", (end["id"] for end in node["targets"]))))
                    yield node["id"], node["val"], node["name"]

        return Graph.from_rows(nodes(), ((src, dst) for src, ends in edges for dst in ends))

    def wording(self, query: Query) -> Wording:
        match query.kind:
            case "prop_scan":
                found = f"match $b isa node, has val < {PROP_SCAN_BELOW};"
            case "out_edges":
                found = f"{_START}\n$e isa edge (src: $a, dst: $b);"
            case "paths":
                found = f"{self.traversal(query.hops)}\nselect $b; distinct;"
            case "reach":
                found = f"{self.traversal(query.hops)}\nnot {{ $b is $a; }};\nselect $b; distinct;"
        return Wording(f"{found}\nmatch $b has id $id; select $id;", self.counting(found))

    def traversal(self, hops: int) -> str:
        """Binds `$b` to the end of each walk of 1..hops edges from `$a`."""
        branches = []
        for depth in each_depth(hops, instead="typedb_recursive"):
            stops = ["$a", *(f"$via{depth}_{step}" for step in range(1, depth)), "$b"]
            branches.append(" ".join(f"edge (src: {a}, dst: {b});" for a, b in pairwise(stops)))
        body = branches[0] if hops == 1 else "\nor ".join(f"{{ {b} }}" for b in branches) + ";"
        return f"{_START}\n{body}"

    def counting(self, ids: str) -> str:
        return f"{_terminated(ids)}\nreduce $count = count;"

    def bind(self, text: str, start: int) -> Call:
        statement = _terminated(text)
        return lambda: list(self._read(statement))

    def store_bytes(self) -> int | None:
        """With the write-ahead log, which holds what the storage files do not have yet."""
        folder = self.site.folder / "data" / self.site.database
        return size_on_disk(folder) if self.site.endpoint.managed else None

    def is_crash(self, error: Exception) -> bool:
        # The driver has one exception class.
        return any(sign in str(error) for sign in _CONNECTION_LOST)

    def cancel_running(self) -> bool:
        """A transaction ends with its connection, and TypeDB lists none. So it need only answer."""
        return bool(server.version_at(self.site.endpoint))

    def _reading(self) -> Any:
        return self.driver.transaction(self.site.database, TransactionType.READ, self.limit)

    def _read(self, text: str, *columns: str) -> Iterator[list[Any]]:
        with self._reading() as read:
            for row in read.query(text, self.options).resolve().as_concept_rows():
                cells = map(row.get, columns) if columns else row.concepts()
                yield [cell and cell.try_get_value() for cell in cells]

    def _commit(self, text: str, rows: Any = None, kind: Any = TransactionType.WRITE) -> list[Any]:
        with self.driver.transaction(self.site.database, kind, self.limit) as transaction:
            answer = transaction.query(text, self.options, given_rows=rows).resolve()
            returned = list(answer.as_concept_rows()) if answer.is_concept_rows() else []
            transaction.commit()
        return returned


class TypeDbRecursive(TypeDb):
    def traversal(self, hops: int) -> str:
        return f"{_WITHIN}{_START}\nlet $b, $depth in within($a, {hops});"


def _terminated(text: str) -> str:
    """The config drops a query's last semicolon, which SQL cannot nest and TypeQL requires."""
    return text if text.endswith(";") else f"{text};"
