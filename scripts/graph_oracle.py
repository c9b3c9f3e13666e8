from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.graph.orders import OracleOrder
from gatebench.graph.workload.oracle import build_oracle

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    order, fixture = OracleOrder(**snakemake.params.order), Path(snakemake.input[0])
    target = Path(snakemake.output[0])
    build_oracle(fixture, order.starts, order.deepest, order.seed, target, order.drawn_first)
