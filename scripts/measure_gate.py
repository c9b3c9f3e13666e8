from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.measure.orders import GateOrder
from gatebench.measure.stages.gate import run_gate

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    run_gate(GateOrder(**snakemake.params.order))
