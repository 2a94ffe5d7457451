"""What `tcpdump -i any` would read."""

import contextlib
import socket
import threading

from .node import Node
from .servers import Server
from .wire import ETH_P_ALL

SO_RCVBUFFORCE = 33
# More frames than the buffer holds.
MOST_QUEUED = 100_000


class Tap(Server):
    """Looks for a secret on every link of a node's namespace, later ones too."""

    def __init__(self, node: Node, secret: bytes):
        super().__init__()
        self._secret = secret
        self._lock = threading.Lock()
        self._links: set[str] = set()
        self._socket = node.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        self._socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
        self._handlers[self._socket] = self._read
        self._thread.start()

    def _read(self, sock: socket.socket) -> None:
        with self._lock:
            frame, (link, *_) = sock.recvfrom(1 << 17, socket.MSG_DONTWAIT)
            if self._secret in frame:
                self._links.add(link)

    def take(self) -> set[str]:
        """The links that have carried the secret since the last call."""
        with contextlib.suppress(BlockingIOError):
            for _ in range(MOST_QUEUED):
                self._read(self._socket)
        with self._lock:
            links, self._links = self._links, set()
        return links
