"""Traffic that lasts, to show what a change does to open connections."""

import socket
from typing import Self

from . import servers
from .node import Node, family_of
from .probes import Outcome, Probe, exchange, failure, fresh_port, token
from .timing import PATIENCE


class Connection:
    """One TCP connection or UDP flow to an Echo. `probe` tries it again."""

    def __init__(self, source: Node, address: str, port: int, kind: int = socket.SOCK_STREAM):
        self.socket = source.socket(family_of(address), kind)
        self.socket.settimeout(PATIENCE)
        self.socket.bind(("", fresh_port()))
        self.socket.connect((address, port))
        protocol = "TCP" if kind == socket.SOCK_STREAM else "UDP"
        description = f"open {protocol} from {source} to {address} port {port}"
        self.probe = Probe(description, source, self.say)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def say(self, timeout: float = PATIENCE, message: bytes = b"") -> Outcome:
        message = message or token()
        try:
            return exchange(self.socket, message, timeout)
        except OSError as error:
            return Outcome.PARTLY if message in servers.heard else failure(error)
