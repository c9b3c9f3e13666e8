"""The `encoding` key of a user's text file."""

import codecs
from typing import Annotated

from pydantic import AfterValidator

from gatebench.core.errors import GatebenchError, one_line


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)  # A lookup alone would accept `hex` and `zip`, which give no text.
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}; try utf-8, cp1252 or utf-16") from None
    return codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


def wrong_encoding(error: UnicodeError) -> GatebenchError:
    return GatebenchError(
        f"it is not in the expected encoding ({one_line(error)}). "
        "Set `encoding`, such as cp1252 or utf-16."
    )
