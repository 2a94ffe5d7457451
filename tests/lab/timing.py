"""How long the lab waits. BASTION_LAB_SLOWDOWN stretches every limit, for emulated machines."""

import os
import time
from collections.abc import Callable

SLOWDOWN = float(os.environ.get("BASTION_LAB_SLOWDOWN", "1"))

# Silence for this long means "blocked". A veth delivers within the sender's system call.
SILENCE = 0.25 * SLOWDOWN
# The limit for what is promised within a second, with room for looking.
PROMPTLY = 1.5 * SLOWDOWN
# The limit for traffic that should pass. Only a failing test waits it out.
PATIENCE = 5 * SLOWDOWN
# The limit for programs to start, answer or stop.
STARTUP = 60 * SLOWDOWN


def wait_until[T](condition: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
    """Returns the first true result of `condition`, or raises TimeoutError naming `what`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.02 * SLOWDOWN)
    return result
