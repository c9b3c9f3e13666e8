"""Settings that leave Codex one tool, no added prompt and no retries of its own."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from gatebench.core.errors import GatebenchError, one_line

_OFF = (
    # Other tools.
    "agents.enabled",
    "features.apps",
    "features.goals",
    "features.image_generation",
    "features.plugins",
    "features.shell_tool",
    "features.view_image",
    "tools.experimental_request_user_input.enabled",
    # Text that Codex would add to the prompt.
    "features.hooks",
    "features.memories",
    "include_collaboration_mode_instructions",
    "include_environment_context",
    "include_permissions_instructions",
    "skills.include_instructions",
    # Traffic and work that no trial asked for.
    "analytics.enabled",
    "check_for_update_on_startup",
    "features.api_key_model_discovery",
    "features.in_app_updates",
    "features.plugin_discovery_prefetch",
    "features.remote_plugin",
    "features.shell_snapshot",
    "features.unbounded_connection_retries",
    "feedback.enabled",
)

OVERRIDES: dict[str, object] = dict.fromkeys(_OFF, False) | {
    "web_search": "disabled",
    "notify": [],
    "project_doc_max_bytes": 0,
    "otel.exporter": "none",
    "otel.metrics_exporter": "none",
    "otel.trace_exporter": "none",
    # Codex must not cut output again: review replays it as gatebench cut it.
    "tool_output_token_limit": 1_000_000,
}

NO_RETRIES = {"request_max_retries": 0, "stream_max_retries": 0}


def find_binary(configured: str | None) -> Path:
    if configured is None:
        try:
            from codex_cli_bin import bundled_codex_path  # type: ignore[import-untyped]
        except ImportError:
            pass
        else:
            return Path(bundled_codex_path())
    name = configured or "codex"
    if found := shutil.which(name) or shutil.which(Path(name).expanduser()):
        return Path(found).absolute()
    if configured:
        raise GatebenchError(f"`agent.codex_path`: there is no program {configured}")
    raise GatebenchError(
        "Codex was not found. Run `pip install 'gatebench[codex]'`, or set `agent.codex_path`."
    )


def run_codex(binary: Path, *arguments: str) -> str:
    done = subprocess.run([binary, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise GatebenchError(f"`codex {' '.join(arguments)}` failed: {one_line(done.stderr)}")
    return done.stdout


def plain_catalogue(binary: Path) -> dict[str, Any]:
    """Codex's model catalogue, without the tools that it gives the models in it."""
    catalogue: dict[str, Any] = json.loads(run_codex(binary, "debug", "models", "--bundled"))
    for model in catalogue["models"]:
        model.update(
            apply_patch_tool_type=None, tool_mode="direct", experimental_supported_tools=[]
        )
    return catalogue


def users_overrides(users: dict[str, Any]) -> dict[str, Any]:
    """To lay over the user's own config: no MCP servers, and their provider without retries."""
    config: dict[str, Any] = {
        "mcp_servers": {name: {"enabled": False} for name in users.get("mcp_servers") or {}}
    }
    provider = users.get("model_provider") or "openai"
    if provider in (users.get("model_providers") or {}):
        config["model_providers"] = {provider: NO_RETRIES}
    elif provider == "openai":
        # A built-in provider cannot be changed. This one uses the same login and address.
        copy = {"name": "OpenAI", "wire_api": "responses", "requires_openai_auth": True}
        if address := users.get("openai_base_url"):
            copy["base_url"] = address
        config["model_provider"] = "gatebench"
        config["model_providers"] = {"gatebench": copy | NO_RETRIES}
    return config
