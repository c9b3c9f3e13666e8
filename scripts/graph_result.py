from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.graph.result import ResultOrder, write_result

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

order = snakemake.params.order
with logged(snakemake.log[0]):
    write_result(ResultOrder(**order), Path(snakemake.output[0]), Path(snakemake.params.kept))
