"""A person's verdicts on the trials that replay left pending."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from gatebench.agent.review.findings import Finding
from gatebench.config import read_yaml
from gatebench.config.base import Section
from gatebench.core.errors import GatebenchError, unknown


class Decision(Section):
    verdict: Literal["success", "unsupported"] = Field(description="The trial's status.")
    reason: str = Field(min_length=1, description="Kept with it.")


def read_decisions(file: Path) -> dict[str, Decision]:
    """By `<round>/<trial_id>`: trial ids recur from one experiment to the next."""
    decisions = {}
    for key, given in (read_yaml(file) if file.exists() else {}).items():
        try:
            decisions[str(key)] = Decision.model_validate(given)
            _, _ = str(key).split("/")
        except (ValidationError, ValueError):
            raise GatebenchError(
                f"{file}: write {key!r} as `ROUND/TRIAL_ID: {{verdict: success, reason: TEXT}}`. "
                "The verdict is `success` or `unsupported`."
            ) from None
    return decisions


def decide(findings: list[Finding], decisions: dict[str, Decision]) -> None:
    """A verdict overrules neither the scorer nor a replay that was conclusive."""
    by_key = {f"{finding.round}/{finding.trial_id}": finding for finding in findings}
    rounds = {finding.round for finding in findings}
    for key, decision in decisions.items():
        if key.partition("/")[0] not in rounds:
            continue
        if key not in by_key:
            raise GatebenchError(f"`agent.decisions`: {unknown('trial', key, by_key)}")
        if (finding := by_key[key]).status == "evidence_pending":
            finding.status, finding.detail = decision.verdict, decision.reason
            finding.decided_by = "person"
