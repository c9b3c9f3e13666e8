from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.tables.fixtures import make_snapshot

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    make_snapshot(snakemake.wildcards.snapshot, Path(snakemake.input[0]), Path(snakemake.output[0]))
