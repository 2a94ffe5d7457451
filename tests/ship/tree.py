"""The source tree, what was made from it, and running programs on this machine."""

import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("BASTION_CACHE", "/var/cache/bastion-dev"))


def attempt(*argv: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in argv]
    return subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=900)


def run(*argv: object, stdin: str = "") -> str:
    """Runs a program that must succeed, and returns its output."""
    done = attempt(*argv, stdin=stdin)
    assert done.returncode == 0, f"{done.args} exited with {done.returncode}:\n" + (
        done.stdout[-4000:] + done.stderr[-4000:]
    )
    return done.stdout


def built(name: str) -> Path:
    return Path(os.environ["BASTION_BUILD"], name).resolve()


def package(pattern: str) -> Path:
    """A package from the stage `pack` of tools/test."""
    [path] = built("packages").glob(pattern)
    return path
