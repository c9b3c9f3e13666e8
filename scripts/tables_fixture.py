from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.tables.fixtures import make_fixture

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    make_fixture(snakemake.params.builder, snakemake.params.arguments, Path(snakemake.output[0]))
