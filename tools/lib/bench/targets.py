"""The figures that Bastion should reach, and how a run compares with them."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from .assistant import ROWS, Timings
from .footprint import Footprint
from .measures import MEASURES, Samples
from .sides import OTHER_BUILD
from .startup import Startup
from .stats import Summary, summarise

# A side, its baseline, the measures, and the least ratio of their rates.
RATIOS = [
    ("bastion-1", "bridge", ("tcp", "udp"), 1.3),
    ("bastion-1", "bridge-nf-off", ("tcp", "udp"), 0.95),
    ("bastion-1", "bridge", ("connect", "stream"), 1.0),
    ("bastion-500", "iptables-500", ("tcp", "udp", "connect"), 2.5),
    ("bastion-10000", "bastion-1", tuple(MEASURES), 0.97),
    ("bastion-tiers", "bastion-1", tuple(MEASURES), 0.97),
    ("bastion-xdp", "bridge", ("tcp", "udp"), 1.2),
    ("bastion-xdp", "bridge", ("stream",), 0.85),
    ("bastion-1", OTHER_BUILD, tuple(MEASURES), 0.98),
]
# A first connection is late if it takes this much longer than the median one without Bastion.
LATE_SECONDS = 0.2


@dataclass(frozen=True)
class Result:
    title: str
    unit: str
    value: Summary
    at_least: float | None = None
    at_most: float | None = None

    def _reaches(self, value: float) -> bool:
        return (self.at_least or 0) <= value <= (self.at_most or math.inf)

    @property
    def met(self) -> bool:
        return self._reaches(self.value.median)

    @property
    def certain(self) -> bool:
        """Whether the whole confidence interval lies on one side of the target."""
        return self._reaches(self.value.low) == self._reaches(self.value.high)


def ratios(samples: Samples, clock: str) -> Iterator[Result]:
    """Each ratio is taken within a round, where both sides met much the same machine."""
    for side, baseline, measures, target in RATIOS:
        for measure in measures:
            sides = samples.get(measure, {})
            if side in sides and baseline in sides:
                rounds = zip(sides[side], sides[baseline], strict=True)
                value = summarise([ours.rate(clock) / other.rate(clock) for ours, other in rounds])
                title = f"{MEASURES[measure].title}, {side} / {baseline}"
                yield Result(title, "x", value, at_least=target)


def startup_limits(startup: Startup) -> Iterator[Result]:
    rounds = zip(startup["run"]["bastion"], startup["run"]["bridge"], strict=True)
    slowdown = summarise([ours / other for ours, other in rounds])
    yield Result("docker run time, bastion / bridge", "x", slowdown, at_most=1.1)

    times = startup["first_connection"]
    limit = statistics.median(times["bridge"]) + LATE_SECONDS
    late = {side: sum(seconds > limit for seconds in times[side]) for side in times}
    count = len(times["bastion"])
    title = f"Late first connections of {count} (the bridge had {late['bridge']})"
    yield Result(title, "%", summarise([100 * late["bastion"] / count]), at_most=1)


def assistant_limits(history: Timings, offline: Timings) -> Iterator[Result]:
    for timings, title, limit in (
        (history, f"{{}}, {ROWS:,} flows", 200),
        (offline, "connectivity -f, {}", 1000),
    ):
        for name, times in timings.items():
            milliseconds = summarise([seconds * 1e3 for seconds in times])
            yield Result(title.format(name), "ms", milliseconds, at_most=limit)


def limits(footprint: Footprint, containers: int) -> Iterator[Result]:
    milliseconds = [seconds * 1e3 for seconds in footprint["apply_seconds"]]
    for title, unit, values, limit in (
        (f"apply until in force, {containers} containers", "ms", milliseconds, 100),
        ("Daemon RSS", "MB", [footprint["resident_bytes"] / 1e6], 16),
        ("BPF map memory", "MB", [footprint["map_bytes"] / 1e6], 32),
        ("Idle CPU", "%", [footprint["idle_cpu_share"] * 100], 0.1),
        ("Idle wake-ups", "/s", [footprint["idle_wake_ups_per_second"]], 0.5),
    ):
        yield Result(title, unit, summarise(values), at_most=limit)
