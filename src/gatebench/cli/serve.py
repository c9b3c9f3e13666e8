"""`gatebench serve`"""

import argparse
import sys
from pathlib import Path

from gatebench.core.errors import GatebenchError
from gatebench.graph.jobs import PATHS

_OTHER_SUITES = {suite: [f"results/{suite}/result.json"] for suite in ("commands", "agent")}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--results",
        type=Path,
        metavar="DIR",
        help=f"serve only this folder of kept results (default: {PATHS.kept}, and the project's "
        "commands and agent results)",
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s; 0 picks one")


def run(arguments: argparse.Namespace) -> int:
    from gatebench.report.page.live import Live
    from gatebench.report.page.server import Server

    folder = arguments.results or Path(PATHS.kept)
    if folder.exists() and not folder.is_dir():
        raise GatebenchError(f"{folder} is a file; give --results the folder that holds it")
    live = Live(folder, {} if arguments.results else _OTHER_SUITES)
    try:
        server = Server(arguments.host, arguments.port, live)
    except (OSError, OverflowError) as error:
        raise GatebenchError(
            f"cannot listen on {arguments.host} port {arguments.port} ({error}). "
            "Choose another --port or --host."
        ) from None
    with server:
        print(f"Serving {folder} at {server.url} (Ctrl-C stops it)", flush=True)
        if not folder.exists():
            print(
                f"{folder} does not exist yet. Results will appear once it does.", file=sys.stderr
            )
        if not server.private:
            print("Anyone who can reach this address can read the results.", file=sys.stderr)
        server.serve_forever()
    return 0
