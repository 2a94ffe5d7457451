"""A worker as seen from outside its sandbox."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

import lab

SANDBOX = Path(lab.__file__).with_name("sandbox")


class Host:
    """Has a network namespace, a firewall and an engine of its own, which end when it is left."""

    def __init__(self, name: str, build: Path | None = None):
        self.name = name
        # The worker ends when its input does, so it can't outlive this process.
        self._process = subprocess.Popen(
            [SANDBOX, sys.executable, "-m", "bench.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ({"BASTION_BUILD": str(build.resolve())} if build else {}),
            start_new_session=True,
        )
        self._busy = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._busy:
            os.killpg(self._process.pid, signal.SIGINT)
        with contextlib.suppress(BrokenPipeError):
            self._process.communicate()

    def ask(self, method: str, **arguments: object) -> Any:
        """Calls one of Worker's methods."""
        assert self._process.stdin and self._process.stdout
        self._busy = True
        print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        self._busy = False
        answer = json.loads(line) if line else {"error": "its sandbox ended"}
        if "error" in answer:
            raise lab.LabError(f"{self.name}: {answer['error']}")
        return answer["result"]
