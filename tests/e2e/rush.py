"""Many containers that send at once, and are sent to before they run."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from lab import VERSIONS, Network, Node, Wire, frames
from lab.background import repeating
from lab.eager import ALLOWED_PORT, FORBIDDEN_PORT, Eager, Start
from lab.policies import allow, network_policy, ports
from lab.vigil import PAUSE, Sink

AT_ONCE = 3
# Addresses come round again, each time with another MAC.
FIRST_ADDRESS, ADDRESSES = 100, 40

# An open port, so that the neighbour may look for it.
EAGER_POLICY = network_policy(
    "eager", ingress=[allow(ports=ports(ALLOWED_PORT))], egress=[allow(ports=ports(ALLOWED_PORT))]
)


class Rush(ExitStack):
    """Each container sends to `neighbour` and `remote`, while `neighbour` sends to it."""

    def __init__(self, eager: Eager, network: Network, neighbour: Node, remote: Node):
        super().__init__()
        self._eager, self._network, self._neighbour = eager, network, neighbour
        self._versions = [version for version in VERSIONS if version in network.subnets]
        self._targets = [node.ip(v) for node in (neighbour, remote) for v in self._versions]
        self._sinks = [self.enter_context(Sink(n, FORBIDDEN_PORT)) for n in (neighbour, remote)]
        self._wire, self._mac = self.enter_context(Wire(neighbour)), neighbour.mac
        self._frames: dict[int, list[bytes]] = {}
        self._count = 0

    def _frame_to(self, mac: str, version: int, address: str) -> bytes:
        ends = (self._neighbour.ip(version), address)
        datagram = frames.udp(*ends, 999, FORBIDDEN_PORT, b"forbidden")
        return frames.ethernet(self._mac, mac, frames.ip(*ends, frames.UDP, datagram))

    def _start(self, number: int) -> Start:
        place = FIRST_ADDRESS + number % ADDRESSES
        addresses = {version: self._network.address(place, version) for version in self._versions}
        mac = (b"\2\xea" + number.to_bytes(4)).hex(":")
        self._frames[number] = [self._frame_to(mac, *pair) for pair in addresses.items()]
        try:
            return self._eager.run(self._network, self._targets, addresses=addresses, mac=mac)
        finally:
            del self._frames[number]

    def _pester(self) -> None:
        for batch in list(self._frames.values()):
            self._wire.send(*batch)

    def run(self, count: int) -> dict[str, int]:
        """Counts the forbidden datagrams that got out and in, and the allowed ones lost."""
        numbers = range(self._count, self._count + count)
        self._count += count
        with repeating(self._pester, PAUSE), ThreadPoolExecutor(AT_ONCE) as pool:
            starts = list(pool.map(self._start, numbers))
        return {
            "out": sum(len(sink.take()) for sink in self._sinks),
            "in": sum(start.strays for start in starts),
            "lost": sum(start.lost + (start.connect_seconds is None) for start in starts),
        }

    def expect_open(self) -> None:
        tally = self.run(1)
        assert (tally["out"], tally["lost"]) == (len(self._targets), 0)
        assert tally["in"] > 0

    def expect_enforced(self, count: int) -> None:
        tally = self.run(count)
        assert tally == {"out": 0, "in": 0, "lost": 0}, f"{tally} in {count} starts"
