from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.tables.commands.plan import Order
from gatebench.tables.commands.result import write_result

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_result(
        Order(**snakemake.params.order),
        Path(snakemake.input.receipt),
        Path(snakemake.output.result).parent,
    )
