from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.queries.orders import QuestionsOrder
from gatebench.queries.proof.questions import check_questions

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    check_questions(QuestionsOrder(**snakemake.params.order), Path(snakemake.output[0]))
