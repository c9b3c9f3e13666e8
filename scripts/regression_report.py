from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.report.regression import write_verdict

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_verdict(
        snakemake.params.results,
        snakemake.params.comparisons,
        Path(snakemake.output.record),
        Path(snakemake.output.report),
    )
