"""`gatebench install SERVER`"""

import argparse

from gatebench.servers.access import server_kind

_SERVERS = ("postgres", "neo4j", "iotdb")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("server", choices=_SERVERS)


def run(arguments: argparse.Namespace) -> int:
    installation = server_kind(arguments.server).install()
    print(f"{installation.version} is in {installation.home}. The next run picks it up.")
    return 0
