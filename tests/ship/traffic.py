"""Containers that never stop sending, and what became of their datagrams. See peer.c."""

import time
from typing import NamedTuple

from machine import PATIENCE, Machine

DB, HOST, LAN = "172.30.0.2", "192.0.2.1", "192.0.2.2"

# Each is a sender, a receiver and a port. `agent` is in the host's network namespace.
Stream = tuple[str, str, int]
ALLOWED = {(sender, to, 7000) for sender in ("api", "agent") for to in ("db", "lan")}
# By guest/policy.yaml, and by the host guard.
FORBIDDEN = {(sender, to, 7001) for sender, to, _ in ALLOWED} | {("db", "host", 7000)}

SUMMARY = (
    "cd /run/peers && awk '"
    'NF == 3 { key = $1 " " FILENAME " " $2; number = $3 + 0;'
    " if (!count[key]++ || number < first[key]) first[key] = number;"
    " if (number > last[key]) last[key] = number }"
    " END { for (key in count) print key, count[key], first[key], last[key] + 0 }' *"
)


class Tally(NamedTuple):
    arrived: int = 0
    first: int = 0
    last: int = -1

    @property
    def lost(self) -> int:
        return self.last - self.first + 1 - self.arrived


class Tallies(dict[Stream, Tally]):
    def __missing__(self, stream: Stream) -> Tally:
        return Tally()

    def arrived(self, streams: set[Stream]) -> dict[Stream, int]:
        return {stream: self[stream].arrived for stream in streams}

    def lost(self, streams: set[Stream]) -> dict[Stream, int]:
        return {stream: self[stream].lost for stream in streams}


def start_containers(machine: Machine) -> None:
    machine.run("tar -cC /ship peer | docker import - peer")
    machine.run("docker network create --subnet 172.30.0.0/24 shop")
    for name, options, arguments in (
        ("db", f"-l role=db --network shop --ip {DB} -v /run/peers:/log", f"/log/db {HOST}"),
        ("api", "-l role=client --network shop --ip 172.30.0.3", f"- {LAN} {DB}"),
        ("agent", "-l role=client --network host --user 1000", f"- {LAN} {DB}"),
    ):
        start = f"docker run --detach --restart always --name {name} {options}"
        machine.run(f"{start} peer /peer {name} {arguments}")


def tally(machine: Machine) -> Tallies:
    """All that has arrived since the machine booted."""
    rows = (line.split() for line in machine.run(SUMMARY).splitlines())
    return Tallies({(a, b, int(port)): Tally(*map(int, rest)) for a, b, port, *rest in rows})


def await_arrivals(machine: Machine, streams: set[Stream]) -> Tallies:
    """Returns once each stream has brought a second's worth more."""
    start, deadline = tally(machine), time.monotonic() + PATIENCE / 4
    while True:
        time.sleep(1)
        now = tally(machine)
        silent = {stream for stream in streams if now[stream].arrived < start[stream].arrived + 10}
        if not silent:
            return now
        assert time.monotonic() < deadline, f"too little arrives of {silent}"


def expect_open(machine: Machine) -> None:
    await_arrivals(machine, ALLOWED | FORBIDDEN)


def expect_enforced(machine: Machine, since: Tallies | None = None) -> Tallies:
    """From `since` or from now, nothing forbidden arrives and nothing allowed is lost."""
    if since is None:
        # What was on its way has arrived by then.
        since = await_arrivals(machine, ALLOWED)
    now = await_arrivals(machine, ALLOWED)
    assert now.arrived(FORBIDDEN) == since.arrived(FORBIDDEN)
    assert now.lost(ALLOWED) == since.lost(ALLOWED)
    return now
