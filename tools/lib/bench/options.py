"""The command line."""

import argparse
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from lab import ENGINES

from .footprint import TIERS
from .measures import MEASURES
from .sides import OTHER_BUILD, SIDES

FOOTPRINT = "footprint"
STARTUP = "startup"
ASSISTANT = "assistant"

EXAMPLE = """
A quick look, while tuning:
  sudo tools/bench --build build --sides bridge,bastion-1 --measures tcp,connect --rounds 60
"""


def _some_of(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")).difference(known):
            raise argparse.ArgumentTypeError(f"{min(unknown)!r} is not among {', '.join(known)}")
        return [name for name in known if name in text.split(",")]

    return parse


def _between(kind: type[float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not between {least} and {most}")
        return kind(text)

    return number


def parse() -> argparse.Namespace:
    measures, cpus = [*MEASURES, STARTUP, FOOTPRINT, ASSISTANT], sorted(os.sched_getaffinity(0))
    sides = "".join(f"  {name:18}{side.description}\n" for name, side in SIDES.items())
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description="Measures Bastion against Docker's own bridge, on private engines.",
        epilog=f"sides:\n{sides}{EXAMPLE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )

    def option(name: str, kind: Callable[[str], object], default: object, help: str) -> None:
        shown = "all" if isinstance(default, list) else default
        suffix = "" if default is None else f" (default: {shown})"
        parser.add_argument(name, type=kind, default=default, help=help + suffix)

    option("--build", Path, None, "the folder with bastiond and bastionctl; else it builds them")
    option("--against", Path, None, f"another build, which runs as the side {OTHER_BUILD}")
    option("--sides", _some_of(SIDES), list(SIDES), "a list with commas, from those below")
    option("--measures", _some_of(measures), measures, f"some of {','.join(measures)}")
    option("--rounds", _between(int, 1, 10_000), 100, "samples of each side and measure")
    option("--starts", _between(int, 1, 10_000), None, "under load; else twice the rounds")
    option("--duration", _between(float, 0.005, 60), 0.05, "seconds for one sample")
    option("--containers", _between(int, TIERS, 250), 100, "on the host, for the footprint")
    option("--idle", _between(float, 1, 3600), 20, "seconds for which the idle daemon is watched")
    option("--json", Path, None, "a file for the results and every sample")
    parser.add_argument(
        "--clock",
        choices=("wall", "cpu"),
        default="wall",
        help="divide by elapsed time, or by both ends' processor time, which a busy machine "
        "disturbs less (default: wall)",
    )
    parser.add_argument(
        "--cpu", type=int, choices=cpus, default=cpus[-1], metavar="N", help="both ends' core"
    )
    parser.add_argument("--engine", choices=ENGINES, help="Docker's version; else the installed")
    return parser.parse_args()
