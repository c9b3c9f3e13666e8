"""The load rule."""

import logging
from pathlib import Path

from gatebench.config.tables import BackendChoice
from gatebench.core.files import write_json
from gatebench.core.machine import utc_now
from gatebench.servers.base import Unavailable
from gatebench.tables.backends import open_backend
from gatebench.tables.names import ROOT, receipt_file, snapshot_folder
from gatebench.tables.snapshot import read_snapshot

logger = logging.getLogger(__name__)


def load_snapshot(name: str, choice: BackendChoice, generation: int = 0, root: Path = ROOT) -> None:
    """Write the receipt. An absent server is a result: the receipt then says `skipped`."""
    receipt = {
        "format_version": 1,
        "generated_at": utc_now(),
        "snapshot": name,
        "generation": generation,
        "choice": choice.backend_choice(),
    }
    snapshot = read_snapshot(snapshot_folder(name, root))
    try:
        with open_backend(choice, root) as backend:
            receipt |= backend.load(name, snapshot)
    except Unavailable as reason:
        logger.warning("%s is skipped: %s", choice.backend, reason)
        receipt["skipped"] = str(reason)
    write_json(receipt_file(name, root), receipt)
