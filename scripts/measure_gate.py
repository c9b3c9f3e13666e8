from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.measure.orders import GateOrder
from gatebench.measure.stages.gate import run_gate
from gatebench.measure.stages.shelf import clear_shelf

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    if snakemake.params.forced:
        clear_shelf(Path(snakemake.output[0]))
    run_gate(GateOrder(**snakemake.params.order))
