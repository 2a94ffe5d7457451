"""The product under test, from the build folder that BASTION_BUILD names."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .system import Argument, LabError, Service, run, scratch
from .timing import PATIENCE, STARTUP, wait_until

Document = Mapping[str, Any]


def binary(name: str) -> Path:
    if "BASTION_BUILD" not in os.environ:
        raise LabError("set BASTION_BUILD to the folder that holds bastiond and bastionctl")
    path = Path(os.environ["BASTION_BUILD"], name).resolve()
    if not path.exists():
        raise LabError(f"{path} is not built")
    return path


def manifest(*documents: Document | str) -> str:
    """One YAML stream. A string is taken as YAML already."""
    texts = (item if isinstance(item, str) else json.dumps(item) for item in documents)
    return "\n---\n".join(texts) + "\n"


class Bastion:
    """One installation, with folders of its own. It outlasts any one run of the daemon."""

    # Flags for every start, ahead of the caller's own.
    default_flags: tuple[str, ...] = ()

    def __init__(self, docker_socket: Path = Path("/run/docker.sock")):
        self.folder = Path(tempfile.mkdtemp(prefix="bastion-", dir=scratch()))
        self.run_dir = self.folder / "run"
        self.state_dir = self.folder / "state"
        self.policy_dir = self.folder / "policies"
        self.pin_dir = Path("/sys/fs/bpf", self.folder.name)
        self.socket = self.run_dir / "bastiond.sock"
        self.log = self.folder / "bastiond.log"
        self.docker_socket = docker_socket
        self.policy_dir.mkdir()
        self.service: Service | None = None

    def command(self, *flags: str) -> list[Argument]:
        """The command line of bastiond for this installation."""
        return [
            binary("bastiond"),
            *("--docker-socket", self.docker_socket),
            *("--run-dir", self.run_dir),
            *("--state-dir", self.state_dir),
            *("--policy-dir", self.policy_dir),
            *("--pin-dir", self.pin_dir),
            *flags,
        ]

    @property
    def running(self) -> bool:
        return self.service is not None and self.service.running

    def launch(
        self,
        *flags: str,
        environment: Mapping[str, str] | None = None,
        descriptors: Sequence[int] = (),
    ) -> Service:
        """Starts the daemon and waits for nothing."""
        command = self.command(*self.default_flags, *flags)
        self.service = Service("bastion", command, self.log, environment, descriptors)
        return self.service

    def start(self, *flags: str, wait: bool = True) -> Bastion:
        """Starts the daemon. With `wait`, it has dealt with every container on return."""
        service = self.launch(*flags)

        def listening() -> bool:
            service.require_running()
            return self.socket.exists() and self.ctl("status", check=False).returncode != 3

        wait_until(listening, "bastiond's socket", STARTUP)
        if wait:
            self.wait()
        return self

    def refusal_to_start(self, *flags: str) -> str:
        """Runs a daemon that must give up at once, and returns what it said."""
        argv = [str(word) for word in self.command(*self.default_flags, *flags)]
        try:
            done = subprocess.run(argv, capture_output=True, text=True, timeout=2 * PATIENCE)
        except subprocess.TimeoutExpired:
            raise AssertionError("bastiond started") from None
        if done.returncode <= 0:
            raise AssertionError(f"bastiond exited with {done.returncode}: {done.stderr}")
        return done.stderr

    def wait(self) -> None:
        """Returns once the daemon has caught up with every container started so far."""
        self.ctl("status", "--wait", int(STARTUP / 3))

    def stop(self, how: int = signal.SIGTERM) -> int:
        """Ends the daemon, which leaves enforcement in place. Returns its exit status."""
        service, self.service = self.service, None
        return service.end(how) if service else 0

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def cleanup(self) -> None:
        """Ends the daemon and lifts enforcement."""
        self.stop()
        run(*self.command("--cleanup"))

    def ctl(
        self, *words: Argument, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs bastionctl. With `check`, any status but 0 raises."""
        argv = [str(word) for word in (binary("bastionctl"), "--run-dir", self.run_dir, *words)]
        done = subprocess.run(
            argv, input=stdin, capture_output=True, text=True, errors="replace", timeout=STARTUP
        )
        if check and done.returncode != 0:
            said = (done.stdout + done.stderr).strip()
            raise LabError(f"bastionctl {' '.join(argv[3:])} exited with {done.returncode}: {said}")
        return done

    def query(self, *words: Argument) -> Any:
        """The parsed output of `bastionctl --json WORDS`. Status 1 is an answer too."""
        done = self.ctl("--json", *words, check=False)
        if done.returncode not in (0, 1):
            raise LabError(f"bastionctl {words} exited with {done.returncode}: {done.stderr}")
        return json.loads(done.stdout)

    def apply(self, *documents: Document | str) -> str:
        return self.ctl("apply", "-f", "-", stdin=manifest(*documents)).stdout

    def delete(self, *documents: Document | str) -> str:
        return self.ctl("delete", "-f", "-", stdin=manifest(*documents)).stdout

    def workloads(self) -> dict[str, Any]:
        """Each workload, by `namespace/name`."""
        return {f"{row['namespace']}/{row['name']}": row for row in self.query("workloads")}

    def denied(self, source: str | None = None, **fields: object) -> list[Any]:
        """The recorded refusals whose `from` is `source` and whose other fields match."""
        wanted = fields if source is None else {"from": source, **fields}
        rows = self.query("flows", "--denied")
        return [row for row in rows if all(row.get(key) == wanted[key] for key in wanted)]
