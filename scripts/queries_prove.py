from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.measure.stages.shelf import clear_shelf
from gatebench.queries.orders import ProofOrder
from gatebench.queries.proof.proving import prove

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    if snakemake.params.forced:
        clear_shelf(Path(snakemake.output[1]))
    answers, proofs = map(Path, snakemake.output)
    prove(ProofOrder(**snakemake.params.order), answers, proofs)
