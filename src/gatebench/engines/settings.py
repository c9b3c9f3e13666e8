"""How a setting that is not in force is refused, in the same words for every engine."""

from collections.abc import Mapping

from gatebench.config.base import Settings
from gatebench.core.errors import GatebenchError
from gatebench.servers.base import setting_text

# Why gatebench sets one itself.
FOR_THE_TIMEOUT = "from `query_timeout_s`"
FOR_READING = "so that queries cannot write"


def not_in_force(title: str, name: str, asked: object, reason: str) -> GatebenchError:
    spelt = setting_text(asked) if isinstance(asked, bool) else asked
    return GatebenchError(
        f"the setting `{name}: {spelt}` did not take effect: {title} {reason}. "
        "Correct it, or remove it from `settings`."
    )


def refuse_reserved(chosen: Settings, reserved: Mapping[str, str], title: str) -> None:
    """`reserved` says, by a setting's name in lower case, why gatebench sets it."""
    for name in chosen:
        if reason := reserved.get(name.lower()):
            raise GatebenchError(
                f"gatebench sets {title}'s `{name}` itself, {reason}. Remove it from `settings`."
            )
