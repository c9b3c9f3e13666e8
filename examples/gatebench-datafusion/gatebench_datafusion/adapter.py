"""Apache DataFusion, with a recursive CTE over two Parquet files."""

import datafusion
import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.core.errors import GatebenchError
from gatebench.graph.engines.base import Call
from gatebench.graph.engines.sql import SqlEngine
from gatebench.graph.model import Graph


class DataFusion(SqlEngine):
    errors = (Exception,)  # Its driver has no exception class of its own.
    parameter = "{start}"  # gatebench writes the start's id into the text.
    loading = "Parquet files, which each connection reads into memory; no indexes"

    def create(self) -> None:
        for file in self.site.folder.glob("*.parquet"):
            file.unlink()

    def connect(self, timeout_s: float) -> None:
        # DataFusion has no timeout. gatebench kills this process when a call overruns.
        if self.site.settings:
            raise GatebenchError("this adapter takes no `settings`; remove them")
        self.db = datafusion.SessionContext()

    def close(self) -> None:
        del self.db

    def version(self) -> str:
        return f"DataFusion {datafusion.__version__}"

    def load(self, graph: Graph) -> None:
        pq.write_table(graph.nodes, self.site.folder / "nodes.parquet")
        pq.write_table(graph.edges, self.site.folder / "edges.parquet")

    def prepare(self) -> str:
        for name in ("nodes", "edges"):
            if not self.db.table_exist(name):
                self.db.from_arrow(pq.read_table(self.site.folder / f"{name}.parquet"), name)
        return "reading the files into memory"

    def read_back(self) -> Graph:
        self.prepare()
        nodes = self._run("SELECT id, val, name FROM nodes")
        return Graph(nodes, self._run("SELECT src, dst FROM edges"))

    def bind(self, text: str, start: int) -> Call:
        return lambda: list(zip(*self._run(text).to_pydict().values(), strict=True))

    def _run(self, text: str) -> pa.Table:
        return self.db.sql(text).to_arrow_table()
