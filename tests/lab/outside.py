"""Machines that are not containers. All of them are namespaces inside the sandbox.

HOST [uplink] ---- [eth0] outside [far] ---- [eth0] far
"""

from .node import HOST, Node
from .system import run, scratch

# Documentation ranges, by IP version.
HOST_ADDRESS = {4: "198.51.100.2", 6: "2001:db8:1::2"}
ROUTER = {4: "198.51.100.1", 6: "2001:db8:1::1"}
RESOLVER = {4: "203.0.113.53", 6: "2001:db8:53::53"}
FAR = {4: "192.0.2.2", 6: "2001:db8:2::2"}
FAR_ROUTER = {4: "192.0.2.1", 6: "2001:db8:2::1"}
# The outside machine owns these itself, standing in for a cloud's metadata service.
METADATA = {4: "169.254.169.254", 6: "fd00:ec2::254"}


def address_commands(interface: str, addresses: dict[int, str]) -> list[str]:
    """`ip` commands that bring a link up with a /24 and a /64."""
    return [
        f"address add {addresses[4]}/24 dev {interface}",
        f"address add {addresses[6]}/64 dev {interface} nodad",
        f"link set {interface} up",
    ]


def set_host_resolver(address: str) -> None:
    """Rewrites the sandbox's /etc/resolv.conf."""
    (scratch() / "resolv.conf").write_text(f"nameserver {address}\n")


class Machine(Node):
    """A namespace whose eth0 is cabled to a new link, `port`, of another node."""

    def __init__(
        self,
        name: str,
        addresses: dict[int, str],
        peer: Node,
        port: str,
        gateway: dict[int, str],
        ifindex: int = 0,
    ):
        super().__init__(name, f"/run/netns/{name}")
        self.addresses = addresses
        self.peer = peer
        self.port = port
        run("ip", "netns", "add", name)
        self.sysctl("net.ipv6.conf.default.accept_dad", 0)
        index = f"index {ifindex}" if ifindex else ""
        peer.configure(f"link add {port} {index} up type veth peer name eth0 netns {name}")
        self.configure(
            "link set lo up",
            *address_commands("eth0", addresses),
            *(f"route add default via {address}" for address in gateway.values()),
        )

    def remove(self) -> None:
        self.peer.configure(f"link delete {self.port}")
        run("ip", "netns", "delete", self.name)


class Outside(Machine):
    """The rest of the world: the host's router and resolver, and a remote client or server.

    It routes everything that it doesn't own to the host, like a neighbour on the LAN might.
    Make it before any container, since each takes its resolver from the host as it starts.
    """

    def __init__(self) -> None:
        super().__init__("outside", ROUTER, HOST, HOST.interface, gateway=HOST_ADDRESS)
        HOST.addresses = HOST_ADDRESS
        HOST.configure(
            *address_commands(HOST.interface, HOST_ADDRESS),
            *(f"route add default via {address}" for address in ROUTER.values()),
        )
        owned = [*RESOLVER.values(), *METADATA.values()]
        self.configure(*(f"address add {address} dev lo" for address in owned))
        set_host_resolver(RESOLVER[4])

    def add_far_machine(self, mtu: int) -> Machine:
        """A machine that this one routes to, over a link that carries only `mtu` bytes."""
        far = Machine("far", FAR, self, "far", gateway=FAR_ROUTER)
        # An honest MSS would give the MTU away, and leave the router nothing to report.
        routes = [f"route change default via {hop} advmss 1440" for hop in FAR_ROUTER.values()]
        far.configure(f"link set eth0 mtu {mtu}", *routes)
        self.configure(*address_commands("far", FAR_ROUTER), f"link set far mtu {mtu}")
        self.sysctl("net.ipv4.conf.all.forwarding", 1)
        self.sysctl("net.ipv6.conf.all.forwarding", 1)
        return far
