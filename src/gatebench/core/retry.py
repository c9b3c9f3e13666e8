"""Makes the next run repeat a stage that failed for a reason that may pass, such as an outage."""

from pathlib import Path


def note_for_retry(receipt: Path, reason: str) -> None:
    receipt.parent.mkdir(parents=True, exist_ok=True)
    with _marker(receipt).open("a", encoding="utf-8") as marker:
        print(reason, file=marker)


def retry_stamp(receipt: Path) -> int:
    """Grows with each note. As a rule's parameter, it makes Snakemake run the rule again."""
    marker = _marker(receipt)
    return marker.stat().st_size if marker.exists() else 0


def _marker(receipt: Path) -> Path:
    return receipt.with_suffix(".failures")
