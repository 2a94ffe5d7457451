"""Docker's HTTP API, spoken directly: the `docker` client costs a process for each call."""

import http.client
import json
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from .system import LabError
from .timing import STARTUP

# The newest that Docker 20.10 knows.
VERSION = "v1.41"


class Api:
    def __init__(self, path: Path):
        self.path = path

    def raw(self, method: str, path: str, body: object = None, **query: str | int) -> bytes:
        """`body` is sent as JSON, or as a tar archive if it is bytes."""
        is_archive = isinstance(body, bytes)
        headers = {"Content-Type": "application/x-tar" if is_archive else "application/json"}
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        connection = http.client.HTTPConnection("docker")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.settimeout(STARTUP)
            connection.sock.connect(str(self.path))
            connection.request(method, f"/{VERSION}{path}?{urlencode(query)}", content, headers)
            response = connection.getresponse()
            answer = response.read()
        if response.status >= 400:
            raise LabError(f"{method} {path}: {answer.decode().strip()}")
        return answer

    def call(self, method: str, path: str, body: object = None, **query: str | int) -> Any:
        answer = self.raw(method, path, body, **query)
        return json.loads(answer) if answer else None

    def answers(self) -> bool:
        try:
            return self.raw("GET", "/_ping") == b"OK"
        except OSError:
            return False
