from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.queries.orders import ProofOrder
from gatebench.queries.proof.proving import prove

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    answers, proofs = map(Path, snakemake.output)
    prove(ProofOrder(**snakemake.params.order), answers, proofs)
