"""Work that goes on while a test does something else."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def repeating(step: Callable[[], object], pause: float = 0) -> Iterator[None]:
    """Runs `step` over and over in a thread. If it raises, so does leaving the block."""
    done = threading.Event()

    def loop() -> None:
        step()
        while not done.wait(pause):
            step()

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(loop)
        try:
            yield
        finally:
            done.set()
        job.result()
