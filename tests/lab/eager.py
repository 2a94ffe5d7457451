"""Containers that send from their first instruction, and a machine too busy to keep up."""

import functools
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import image
from .engine import Engine
from .network import Network
from .probes import token
from .system import LabError, Service, run, scratch
from .timing import PATIENCE

ALLOWED_PORT, FORBIDDEN_PORT = 80, 6081


@dataclass(frozen=True)
class Start:
    """What eager.c reports."""

    token: bytes
    lost: int
    connect_seconds: float | None
    strays: int


@functools.cache
def _root() -> bytes:
    program = scratch() / "eager"
    run("cc", "-O2", "-Wall", "-Wextra", "-o", program, Path(__file__).with_name("eager.c"))
    return image.of_program(program)


class Eager:
    """Runs `shop/eager-TOKEN`, with the label `app=eager`. Its targets need an Echo."""

    def __init__(self, engine: Engine):
        self._engine = engine
        engine.add_image("eager", _root())

    def run(
        self,
        network: Network | str,
        targets: Sequence[str],
        patience: float = PATIENCE,
        **options: Any,
    ) -> Start:
        """One container, from creation to removal. `options` are those of Engine.create."""
        message = token()
        words = [message.decode(), int(patience * 1e3), ALLOWED_PORT, FORBIDDEN_PORT, *targets]
        container = self._engine.run(
            f"eager-{message.decode()}",
            network,
            image="eager",
            labels={"bastion.namespace": "shop", "app": "eager"},
            command=["/bin/eager", *map(str, words)],
            **options,
        )
        try:
            status, report = container.wait(), container.logs()
        finally:
            container.remove()
        if status != 0:
            raise LabError(f"eager exited with {status}: {report}")
        echoes, milliseconds, strays = map(float, report.split())
        seconds = milliseconds / 1e3 if milliseconds >= 0 else None
        return Start(message, len(targets) - int(echoes), seconds, int(strays))


@contextmanager
def cpu_load() -> Iterator[None]:
    """A busy loop for each core."""
    with ExitStack() as loops:
        for _ in os.sched_getaffinity(0):
            loop = Service("load", ["sh", "-c", "while :; do :; done"], scratch() / "load.log")
            loops.callback(loop.end, signal.SIGKILL)
        yield
