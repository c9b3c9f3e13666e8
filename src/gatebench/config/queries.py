"""The `queries` section."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gatebench.config.base import ONE_OR_MANY, Count, Name, Section, refuse_repeats
from gatebench.config.measuring import Measuring, System


class WorkloadEntry(Section):
    name: Name = Field(description="Its id in the report, and its folder under `results/queries`.")
    file: str = Field(description="The workload file.")
    expect: str | None = Field(
        None, description="An answers file, in place of the one that the workload names."
    )


class ReplyLimits(Section):
    max_reply_rows: Count = Field(
        2_000_000, description="A reply with more rows is stopped, and gets no time."
    )
    max_reply_mb: float = Field(
        256, gt=0, le=2000, description="Likewise for the size of a reply's values."
    )


class QueriesConfig(ReplyLimits, Measuring):
    workloads: Annotated[list[WorkloadEntry], ONE_OR_MANY] = Field(
        [], description="Your own tables and queries."
    )
    systems: Annotated[list[System], ONE_OR_MANY] = Field([], description="What to compare.")
    referees: Annotated[list[Name], ONE_OR_MANY, Field(min_length=1, max_length=2)] | None = Field(
        None,
        description="The two engines or systems whose agreement proves an answer, or a single one "
        "to trust. Default: for each query, the first two engines that can answer it.",
    )

    @model_validator(mode="after")
    def _workloads_are_distinct(self) -> Self:
        refuse_repeats("workload", (workload.name for workload in self.workloads))
        return self
