"""A plain UDP socket, for tests that script both ends of an exchange."""

import socket
from typing import Self

from .node import Node
from .probes import fresh_port, token
from .timing import PATIENCE, SILENCE


class Mailbox:
    def __init__(self, node: Node, port: int = 0, family: int = socket.AF_INET):
        self.port = port or fresh_port()
        self.socket = node.socket(family, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self.socket.bind(("", self.port))
        self.last_sender: tuple[str, int] = ("", 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def gets(self, message: bytes, expected: bool) -> bool:
        """Whether it arrives. `expected` only chooses how long to wait."""
        self.socket.settimeout(PATIENCE if expected else SILENCE)
        try:
            while True:
                data, sender = self.socket.recvfrom(2000)
                if data == message:
                    self.last_sender = sender[:2]
                    return True
        except TimeoutError:
            return False

    def expect(self, arrives: bool, at: Mailbox, via: tuple[str, int] | None = None) -> None:
        """Sends to `via`, or else to whoever was heard last, and checks what `at` gets."""
        message = token()
        self.socket.sendto(message, via or self.last_sender)
        if at.gets(message, arrives) != arrives:
            fate = "was lost" if arrives else "arrived"
            raise AssertionError(f"the datagram to {via or self.last_sender} {fate}")
