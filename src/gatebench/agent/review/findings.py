"""The format of `evidence_review.json`."""

from typing import Literal

from pydantic import BaseModel

from gatebench.agent.records import Status, Versioned


class Finding(BaseModel):
    """A trial's status after scoring and review."""

    trial_id: str
    round: str
    status: Status
    detail: str | None
    decided_by: Literal["trial", "scorer", "replay", "person"]
    # For each twin that was replayed: did anything that the solver saw change?
    twins: dict[str, bool] = {}


class Review(Versioned):
    experiment: str
    trials: list[Finding]
