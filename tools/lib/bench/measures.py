"""What the load generator measures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    per_unit: float


# By the names that load.c knows.
MEASURES = {
    "tcp": Measure("TCP round trips", "k/s", 1e3),
    "udp": Measure("UDP round trips", "k/s", 1e3),
    "connect": Measure("New connections", "k/s", 1e3),
    "stream": Measure("Stream", "Gbit/s", 1e9),
}


@dataclass(frozen=True)
class Sample:
    """`cpu` is the processor time of both ends together."""

    count: int
    wall: float
    cpu: float

    def rate(self, clock: str) -> float:
        return self.count / (self.cpu if clock == "cpu" else self.wall)


# By measure, then by side: one sample for each round.
Samples = dict[str, dict[str, list[Sample]]]
