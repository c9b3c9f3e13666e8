from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.tables.commands.gate import run_gate
from gatebench.tables.commands.plan import Order

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    run_gate(Order(**snakemake.params.order), Path(snakemake.output[0]))
