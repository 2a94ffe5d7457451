"""Probes for what a socket can't send: forged, tagged and control frames, and SCTP.

Each passes if its frame shows up on the target's link.
"""

import struct

from . import frames
from .node import Node
from .probes import Probe, frame, fresh_port

ALL_NODES = "ff02::1"


def _from(source: Node, packet: bytes, target_mac: str) -> bytes:
    return frames.ethernet(source.mac, target_mac, packet)


def datagram(
    source: Node,
    target: Node,
    version: int,
    *,
    port: int = 9,
    address: str = "",
    mac: str = "",
    vlan: int | None = None,
    options: bool = False,
    router: Node | None = None,
) -> Probe:
    """One UDP datagram. `address` and `mac` replace the sender's own."""

    def build(marker: bytes) -> bytes:
        ends = (address or source.ip(version), target.ip(version))
        packet = frames.ip(
            *ends, frames.UDP, frames.udp(*ends, fresh_port(), port, marker), options
        )
        return frames.ethernet(mac or source.mac, (router or target).mac, packet, vlan=vlan)

    oddities = {"address": address, "MAC": mac, "VLAN": vlan, "options": options or None}
    notes = "".join(
        f", {key} {value}" for key, value in oddities.items() if value not in ("", None)
    )
    return frame(f"raw UDP (IPv{version}, port {port}{notes})", source, target, build)


def protocol(source: Node, target: Node, version: int, number: int, group: str = "") -> Probe:
    """A packet of a protocol that has no ports, to the target or to a group."""

    def build(marker: bytes) -> bytes:
        packet = frames.ip(source.ip(version), group or target.ip(version), number, marker)
        return _from(source, packet, frames.multicast_mac(group) if group else target.mac)

    return frame(f"protocol {number} over IPv{version}", source, target, build)


def sctp(
    source: Node, target: Node, version: int, port: int, source_port: int = 0, answer: bool = False
) -> Probe:
    def build(marker: bytes) -> bytes:
        chunk = frames.sctp_init(source_port or fresh_port(), port, marker, answer)
        packet = frames.ip(source.ip(version), target.ip(version), frames.SCTP, chunk)
        return _from(source, packet, target.mac)

    return frame(f"SCTP over IPv{version} to port {port}", source, target, build)


def _quote(sender: Node, receiver: Node, version: int, marker: bytes) -> bytes:
    """A datagram that was never sent, for an ICMP error to quote."""
    ends = (sender.ip(version), receiver.ip(version))
    return frames.ip(*ends, frames.UDP, frames.udp(*ends, fresh_port(), 80, marker))


def stray_error(source: Node, target: Node, version: int) -> Probe:
    """A "port unreachable" that belongs to no flow."""

    def build(marker: bytes) -> bytes:
        kind, code = (3, 3) if version == 4 else (1, 4)
        body = bytes(4) + _quote(target, source, version, marker)
        packet = frames.icmp(source.ip(version), target.ip(version), kind, code, body)
        return _from(source, packet, target.mac)

    return frame(f"stray ICMP error over IPv{version}", source, target, build)


def redirect(source: Node, target: Node, version: int) -> Probe:
    sender = source.ip(4) if version == 4 else source.link_local

    def build(marker: bytes) -> bytes:
        quote = _quote(target, source, version, marker)
        if version == 4:
            packet = frames.icmp(sender, target.ip(4), 5, 1, frames.packed(sender) + quote)
        else:
            hops = frames.packed(sender) + frames.packed(source.ip(6))
            option = struct.pack("!BB6x", 4, 1 + len(quote) // 8) + quote
            packet = frames.icmp(sender, target.ip(6), 137, 0, bytes(4) + hops + option)
        return _from(source, packet, target.mac)

    return frame(f"IPv{version} redirect", source, target, build)


def router_advert(source: Node, target: Node) -> Probe:
    """Its lifetime is zero, so the target's routes stay as they are."""
    sender = source.link_local

    def build(marker: bytes) -> bytes:
        experimental_option = struct.pack("!BB6x", 253, 1 + len(marker) // 8) + marker
        body = bytes(12) + experimental_option
        packet = frames.icmp(sender, ALL_NODES, frames.ROUTER_ADVERT, 0, body)
        return _from(source, packet, frames.multicast_mac(ALL_NODES))

    return frame("router advertisement", source, target, build)


def _dhcp(source: Node, target: Node, client: Node, sender: str) -> Probe:
    is_request = source is client
    ends, ports = (sender, "255.255.255.255"), ((68, 67) if is_request else (67, 68))
    operation = 1 if is_request else 2

    def build(marker: bytes) -> bytes:
        header = struct.pack("!BBBxIxxH16x", operation, 1, 6, 1, 0x8000)
        names = frames.packed_mac(client.mac).ljust(16, b"\0") + marker.ljust(192, b"\0")
        options = bytes([99, 130, 83, 99, 53, 1, operation, 255])
        packet = frames.ip(*ends, frames.UDP, frames.udp(*ends, *ports, header + names + options))
        return _from(source, packet, frames.BROADCAST)

    return frame("DHCP request" if is_request else "DHCP offer", source, target, build)


def dhcp_request(client: Node, server: Node) -> Probe:
    return _dhcp(client, server, client, "0.0.0.0")


def dhcp_offer(server: Node, client: Node) -> Probe:
    return _dhcp(server, client, client, server.ip(4))


def dhcpv6_offer(server: Node, client: Node) -> Probe:
    def build(marker: bytes) -> bytes:
        ends = (server.ip(6), client.ip(6))
        advertise = b"\2\0\0\1" + struct.pack("!HH", 2, len(marker)) + marker
        packet = frames.ip(*ends, frames.UDP, frames.udp(*ends, 547, 546, advertise))
        return _from(server, packet, client.mac)

    return frame("DHCPv6 offer", server, client, build)
