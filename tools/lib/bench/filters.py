"""Ways to filter a pair's traffic. Each admits the client on PORTS, and proves what it does."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

from lab import HOST, Bastion, Echo, Probe, expect, traffic
from lab.policies import allow, blocks, cluster_policy, cluster_rule, network_policy, pods

from .pair import CLOSED_PORT, NAMESPACE, PORTS, Pair

RULES_PER_POLICY = 100
RULES_PER_CLUSTER_POLICY = 25


def _decoys(count: int) -> list[tuple[str, int]]:
    """Sources and ports for rules that match nothing. No two are adjacent, so none can merge."""
    return [(str(ip_address("100.64.0.0") + 2 * n), 10_000 + 2 * n) for n in range(count)]


def _probes(pair: Pair, port: int) -> list[Probe]:
    return traffic(pair.client, {4: pair.address}, port)


@contextmanager
def _proving(pair: Pair, blocks_after: bool) -> Iterator[None]:
    """CLOSED_PORT must be open before the body, so that only the body can have closed it."""
    allowed, other = _probes(pair, PORTS[-1]), _probes(pair, CLOSED_PORT)
    with Echo(pair.server, PORTS[-1], CLOSED_PORT):
        expect(passing=allowed + other)
        yield
        if blocks_after:
            expect(passing=allowed, dropped=other)
        else:
            expect(passing=allowed + other)


def _set_rules(rules: list[str]) -> None:
    """Makes these the rules of DOCKER-USER, the chain that Docker leaves to administrators."""
    lines = ["*filter", "-F DOCKER-USER", *(f"-A DOCKER-USER {rule}" for rule in rules), "COMMIT"]
    HOST.run("iptables-restore", "--noflush", stdin="\n".join(lines) + "\n")


def bridge(pair: Pair, netfilter: bool) -> None:
    """Docker's rules alone. A temporary rule shows whether iptables sees the bridge's traffic."""
    HOST.sysctl("net.bridge.bridge-nf-call-iptables", int(netfilter))
    with _proving(pair, blocks_after=netfilter):
        _set_rules([f"-p {protocol} --dport {CLOSED_PORT} -j DROP" for protocol in ("tcp", "udp")])
    _set_rules(["-j RETURN"])


def iptables(pair: Pair, rules: int, stateful: bool) -> None:
    """With `stateful`, only a connection's first packet walks the rules."""
    HOST.sysctl("net.bridge.bridge-nf-call-iptables", 1)
    server = f"-d {pair.address}"
    chain = ["-m conntrack --ctstate ESTABLISHED,RELATED -j RETURN"] if stateful else []
    for source, port in _decoys(rules - 1):
        chain.append(f"-s {source} {server} -p tcp --dport {port} -j RETURN")
    for protocol in ("tcp", "udp"):
        ports = f"-p {protocol} --dport {PORTS[0]}:{PORTS[-1]}"
        chain.append(f"-s {pair.client.ip()} {server} {ports} -j RETURN")
    with _proving(pair, blocks_after=True):
        _set_rules([*chain, f"{server} -j DROP"])


def bastion(pair: Pair, rules: int, datapath: str = "auto") -> None:
    HOST.sysctl("net.bridge.bridge-nf-call-iptables", 1)
    ingress = [
        allow(*blocks({4: source}), ports=[{"protocol": "TCP", "port": port}])
        for source, port in _decoys(rules - 1)
    ]
    ports = [{"protocol": kind, "port": PORTS[0], "endPort": PORTS[-1]} for kind in ("TCP", "UDP")]
    ingress.append(allow(pods(app="client"), ports=ports))
    policies = [
        network_policy(
            "server",
            namespace=NAMESPACE,
            name=f"server-{first}",
            ingress=ingress[first : first + RULES_PER_POLICY],
        )
        for first in range(0, rules, RULES_PER_POLICY)
    ]
    with _proving(pair, blocks_after=True):
        Bastion().start("--datapath", datapath).apply(*policies)


def bastion_tiers(pair: Pair, rules: int) -> None:
    """Egress rules in the Admin tier that deny and accept by turns, so each has its own rank."""
    HOST.sysctl("net.bridge.bridge-nf-call-iptables", 1)
    egress = [
        cluster_rule("Accept" if number % 2 else "Deny", target, ports=[port])
        for number, (target, port) in enumerate(_decoys(rules - 2))
    ]
    egress.append(cluster_rule("Accept", pods(app="server"), ports=PORTS))
    egress.append(cluster_rule("Deny", "0.0.0.0/0"))
    policies = [
        cluster_policy(
            f"client-{first}",
            pods(app="client"),
            priority=first,
            egress=egress[first : first + RULES_PER_CLUSTER_POLICY],
        )
        for first in range(0, rules, RULES_PER_CLUSTER_POLICY)
    ]
    with _proving(pair, blocks_after=True):
        Bastion().start().apply(*policies)
