"""Who solves a trial: Codex, an OpenAI-compatible endpoint, or the scripted reference solver."""

from gatebench.agent.clients.base import Client
from gatebench.config.agent import Solver, Transport


def open_client(solver: Solver, transport: Transport) -> Client:
    """Imported late: the OpenAI SDK alone takes longer to load than a reference round to run."""
    if solver.client == "openai":
        from gatebench.agent.clients.chat import ChatClient

        return ChatClient(solver, transport)
    if solver.client == "codex":
        from gatebench.agent.clients.codex import CodexClient

        return CodexClient(solver, transport)
    from gatebench.agent.reference import ReferenceClient

    return ReferenceClient()
