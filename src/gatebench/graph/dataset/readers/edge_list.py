"""What a reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_ID_LENGTH = 1000


@dataclass(frozen=True)
class EdgeList:
    """One edge a row. `src` and `dst` are positions in `names`, the ids as the file spells them."""

    names: list[str]
    src: NDArray[np.integer]
    dst: NDArray[np.integer]
    columns: Sequence[str] | None
    title_lines: int = 0
    comment_lines: int = 0
