"""Shorthand for policy documents.

network_policy("db", ingress=[allow(pods(app="api"), ports=ports(6379))])
"""

from collections.abc import Mapping, Sequence
from ipaddress import ip_network
from typing import Any

Json = dict[str, Any]


def pods(**labels: str) -> Json:
    """A peer: the workloads with these labels, in the policy's own namespace."""
    return {"podSelector": {"matchLabels": labels}}


def namespace(name: str) -> Json:
    """A peer: all of a namespace. `namespace(...) | pods(...)` narrows it."""
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}


def blocks(ranges: Mapping[int, str], but: Mapping[int, str] | None = None) -> list[Json]:
    """A peer for each IP version's range or single address."""
    peers = []
    for version, cidr in ranges.items():
        holes = {"except": [str(ip_network(but[version]))]} if but else {}
        peers.append({"ipBlock": {"cidr": str(ip_network(cidr)), **holes}})
    return peers


def ports(*numbers: int) -> list[Json]:
    """Each port, over both TCP and UDP."""
    return [{"protocol": kind, "port": number} for number in numbers for kind in ("TCP", "UDP")]


def allow(*peers: Json, ports: Sequence[Json] = ()) -> Json:
    """A rule for either direction. No peers means any peer, and no ports any port."""
    return {"peers": list(peers), "ports": list(ports)}


def network_policy(
    subject: str | Json,
    *,
    ingress: Sequence[Json] | None = None,
    egress: Sequence[Json] | None = None,
    namespace: str = "shop",
    name: str = "",
) -> Json:
    """`subject` is a selector, or a value of the label `app`. An empty direction is closed."""
    selector = {"matchLabels": {"app": subject}} if isinstance(subject, str) else subject
    spec: Json = {"podSelector": selector, "policyTypes": []}
    for direction, side, rules in (("ingress", "from", ingress), ("egress", "to", egress)):
        if rules is not None:
            spec["policyTypes"].append(direction.capitalize())
            spec[direction] = [{side: rule["peers"], "ports": rule["ports"]} for rule in rules]
    name = name or (subject if isinstance(subject, str) else "selected")
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def cluster_rule(action: str, *peers: Json | str, ports: Sequence[int | str] = ()) -> Json:
    """A peer is as above, or a range. A port is a name, or a number over both TCP and UDP."""

    def peer_of(peer: Json | str) -> Json:
        if isinstance(peer, str):
            return {"networks": [str(ip_network(peer))]}
        return (
            {"pods": peer} if "podSelector" in peer else {"namespaces": peer["namespaceSelector"]}
        )

    protocols: list[Json] = []
    for port in ports:
        if isinstance(port, str):
            protocols.append({"destinationNamedPort": port})
        else:
            protocols += [{kind: {"destinationPort": {"number": port}}} for kind in ("tcp", "udp")]
    return {"action": action, "peers": list(map(peer_of, peers)), "protocols": protocols or None}


def cluster_policy(
    name: str,
    subject: Json,
    *,
    tier: str = "Admin",
    priority: int = 10,
    ingress: Sequence[Json] = (),
    egress: Sequence[Json] = (),
) -> Json:
    """`subject` is written as a peer is."""
    spec: Json = {"tier": tier, "priority": priority}
    (spec["subject"],) = cluster_rule("", subject)["peers"]
    for direction, side, rules in (("ingress", "from", ingress), ("egress", "to", egress)):
        spec[direction] = [
            {"action": rule["action"], side: rule["peers"], "protocols": rule["protocols"]}
            for rule in rules
        ]
    return {
        "apiVersion": "policy.networking.k8s.io/v1alpha2",
        "kind": "ClusterNetworkPolicy",
        "metadata": {"name": name},
        "spec": spec,
    }


def grant(app: str, namespace: str = "shop", **fields: object) -> Json:
    """A Grant, named after the workloads that it is for."""
    return {
        "apiVersion": "bastion.dev/v1",
        "kind": "Grant",
        "metadata": {"name": f"{namespace}-{app}"},
        "spec": {"subject": {"namespace": namespace, **pods(app=app)}, **fields},
    }
