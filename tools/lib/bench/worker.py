"""One Docker host, inside a sandbox. It answers each JSON line on its input with one of its own."""

import json
import os
import signal
import sys
from dataclasses import asdict

from lab import Engine, LabError
from lab.engine import installed_version

from . import assistant, footprint
from .pair import Pair
from .sides import SIDES
from .startup import Starter


class Worker:
    """Its public methods are the requests that a Host can send."""

    def _start_engine(self, version: str | None) -> Engine:
        return Engine(version or installed_version()).start()

    def prepare(self, engine: str | None, side: str, cpu: int) -> str:
        """Returns the engine's version."""
        started = self._start_engine(engine)
        self._pair = Pair(started, cpu, SIDES[side].loopback)
        if prepare := SIDES[side].prepare:
            prepare(self._pair)
        return started.version

    def sample(self, measure: str, seconds: float) -> object:
        return asdict(self._pair.sample(measure, seconds))

    def prepare_starts(self, engine: str | None, enforce: bool) -> None:
        self._starter = Starter(self._start_engine(engine), enforce)

    def time_run(self) -> float:
        return self._starter.time_run()

    def time_first_connection(self) -> float:
        return self._starter.time_first_connection()

    def footprint(self, engine: str | None, containers: int, applies: int, idle: float) -> object:
        return footprint.measure(self._start_engine(engine), containers, applies, idle)

    def assistant(self, engine: str | None) -> object:
        return assistant.measure(self._start_engine(engine))


def main() -> None:
    # There is nothing to tidy: the sandbox ends all that was started.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    worker = Worker()
    for line in sys.stdin:
        method, arguments = json.loads(line)
        try:
            answer = {"result": getattr(worker, method)(**arguments)}
        except (LabError, AssertionError, TimeoutError) as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
