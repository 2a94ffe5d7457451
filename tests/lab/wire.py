"""A node's link at the level of frames."""

import errno
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from .node import Node
from .timing import SILENCE

ETH_P_ALL = 3


class Wire:
    """Sends frames from a node, and collects those that arrive there from now on."""

    def __init__(self, node: Node, interface: str | None = None):
        self.socket = node.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.socket.bind((interface or node.interface, ETH_P_ALL))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def send(self, *frames: bytes) -> None:
        for frame in frames:
            # A veth tells the sender when its peer drops a frame, which a cable would not.
            with ignoring_drops():
                self.socket.send(frame)

    def arrivals(self, timeout: float = SILENCE) -> Iterator[bytes]:
        """Yields incoming frames until the time is up and none is queued."""
        deadline = time.monotonic() + timeout
        while True:
            self.socket.settimeout(max(deadline - time.monotonic(), 0))
            try:
                frame, (_, _, direction, *_) = self.socket.recvfrom(1 << 17)
            except TimeoutError, BlockingIOError:
                return
            if direction != socket.PACKET_OUTGOING:
                yield frame

    def sees(self, marker: bytes, timeout: float = SILENCE) -> bool:
        return any(marker in frame for frame in self.arrivals(timeout))


@contextmanager
def ignoring_drops() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOBUFS:
            raise
