"""A bulk TCP transfer that runs in the background while a test changes things."""

import contextlib
import socket
import threading
import time
from typing import Self

from . import servers
from .node import Node, family_of
from .timing import PATIENCE, SLOWDOWN, wait_until

MEBIBYTE = 1 << 20
CHUNK = bytes(range(256)) * 1024


class Transfer:
    """From `source` to a listener of its own on `target`, by way of `via` if that is given."""

    def __init__(
        self,
        source: Node,
        target: Node,
        version: int,
        port: int,
        via: tuple[str, int] | None = None,
    ):
        destination = via or (target.ip(version), port)
        self.description = f"the transfer from {source} to {destination}"
        self.received = 0
        self._error: OSError | None = None
        self._done = threading.Event()
        self._sender = source.socket(family_of(destination[0]), socket.SOCK_STREAM)
        with servers.bound(target, socket.SOCK_STREAM, port) as listener:
            listener.settimeout(PATIENCE)
            self._sender.settimeout(PATIENCE)
            self._sender.connect(destination)
            self._receiver, _ = listener.accept()
        self._sender.settimeout(None)
        self._threads = [threading.Thread(target=job) for job in (self._send, self._receive)]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        for sock in (self._sender, self._receiver):
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()
        self._sender.close()
        self._receiver.close()

    def _send(self) -> None:
        try:
            while not self._done.is_set():
                self._sender.sendall(CHUNK)
                # At full speed it would starve the programs under test.
                time.sleep(0.005 * SLOWDOWN)
        except OSError as error:
            self._error = error

    def _receive(self) -> None:
        try:
            while data := self._receiver.recv(len(CHUNK) - 256):
                if not CHUNK.startswith(data, self.received % 256):
                    raise OSError(f"the data is damaged near byte {self.received}")
                self.received += len(data)
        except OSError as error:
            self._error = error

    def advance(self, size: int = 8 * MEBIBYTE) -> None:
        """Waits for this many more bytes, by default more than socket buffers could hold."""
        goal = self.received + size
        wait_until(lambda: self._error or self.received >= goal, f"{self.description} to go on")
        if self._error:
            raise AssertionError(f"{self.description} broke: {self._error}")
