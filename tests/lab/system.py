"""The sandbox as seen from inside: its scratch folder, its cgroups, and running programs."""

import functools
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .timing import STARTUP

Argument = str | int | Path


class LabError(Exception):
    """The lab could not do what it was asked, so nothing was learnt about Bastion."""


@functools.cache
def scratch() -> Path:
    """The scratch folder. Raises outside a sandbox, where the lab would touch a real network."""
    init = Path("/proc/1/cmdline").read_bytes().split(b"\0")
    if b"--as-init" not in init or "LAB" not in os.environ:
        raise LabError("the lab works only under tests/lab/sandbox")
    if os.readlink("/proc/1/ns/net") != os.readlink("/proc/thread-self/ns/net"):
        raise LabError("this process has left the sandbox's network namespace")
    return Path(os.environ["LAB"])


def cgroup() -> Path:
    """The sandbox's folder in the cgroup v2 hierarchy."""
    scratch()
    return Path(os.environ["LAB_CGROUP"])


def run(*argv: Argument, stdin: str = "") -> str:
    """Runs a program that must succeed, and returns its output."""
    scratch()
    words = [str(word) for word in argv]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=STARTUP)
    if done.returncode != 0:
        raise LabError(f"{' '.join(words)} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def joining(folder: Path) -> list[str]:
    """The words that make the command after them run in a cgroup."""
    return ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', str(folder)]


class Service:
    """A background program in a cgroup of its own, as systemd would run it."""

    def __init__(
        self,
        name: str,
        argv: list[Argument],
        log: Path,
        environment: Mapping[str, str] | None = None,
        descriptors: Sequence[int] = (),
    ):
        self.name = name
        self.log = log
        unit = cgroup() / f"{name}.service"
        unit.mkdir(exist_ok=True)
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                joining(unit) + [str(word) for word in argv],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(environment or {})},
                pass_fds=descriptors,
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def require_running(self) -> None:
        if not self.running:
            tail = self.log.read_text(errors="replace")[-4000:]
            raise LabError(f"{self.name} exited with {self.process.returncode}:\n{tail}")

    def end(self, signal: int) -> int:
        """Signals the program and returns its exit status."""
        self.process.send_signal(signal)
        try:
            return self.process.wait(STARTUP)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise LabError(f"{self.name} ignored signal {signal}") from None
