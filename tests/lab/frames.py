"""Builds and reads frames. An address's notation decides between IPv4 and IPv6."""

import struct
from dataclasses import dataclass
from ipaddress import ip_address

BROADCAST = "ff:ff:ff:ff:ff:ff"
ETH_IPV4, ETH_ARP, ETH_VLAN, ETH_IPV6 = 0x0800, 0x0806, 0x8100, 0x86DD
ICMP, TCP, UDP, FRAGMENT, ICMPV6, OPTIONS, VRRP, SCTP = 1, 6, 17, 44, 58, 60, 112, 132
VRRP_GROUPS = {4: "224.0.0.18", 6: "ff02::12"}
FIN, SYN, RST, ACK = 0x01, 0x02, 0x04, 0x10
ARP_REQUEST, ARP_REPLY = 1, 2
ROUTER_ADVERT, NEIGHBOUR_SOLICIT, NEIGHBOUR_ADVERT = 134, 135, 136


def packed(address: str) -> bytes:
    return ip_address(address).packed


def packed_mac(mac: str) -> bytes:
    return bytes.fromhex(mac.replace(":", ""))


def multicast_mac(group: str) -> str:
    raw = packed(group)
    mac = b"\x33\x33" + raw[-4:] if ":" in group else b"\x01\x00\x5e" + bytes([raw[1] & 127])
    return (mac + raw[2:])[:6].hex(":")


def solicited_node(address: str) -> str:
    return str(ip_address(packed("ff02::1:ff00:0")[:13] + packed(address)[13:]))


def checksum(data: bytes) -> int:
    # The one's-complement sum of 16-bit words is the whole number modulo 0xffff.
    return -int.from_bytes(data + b"\0" * (len(data) % 2)) % 0xFFFF


def _with_checksum(data: bytes, offset: int, covered: bytes = b"") -> bytes:
    value = checksum(covered + data) or 0xFFFF
    return data[:offset] + value.to_bytes(2) + data[offset + 2 :]


def _transport(source: str, target: str, protocol: int, data: bytes, offset: int) -> bytes:
    pseudo = packed(source) + packed(target) + struct.pack("!HH", protocol, len(data))
    return _with_checksum(data, offset, pseudo)


def ethernet(
    source: str, target: str, payload: bytes, kind: int | None = None, vlan: int | None = None
) -> bytes:
    """Without `kind`, the payload is an IP packet."""
    kind = kind or (ETH_IPV6 if payload[0] >> 4 == 6 else ETH_IPV4)
    tag = b"" if vlan is None else struct.pack("!HH", ETH_VLAN, vlan)
    return packed_mac(target) + packed_mac(source) + tag + kind.to_bytes(2) + payload


def arp(operation: int, mac: str, address: str, target: str, target_mac: str = BROADCAST) -> bytes:
    """A whole frame, in which `mac` says that it has `address`."""
    header = struct.pack("!HHBBH", 1, ETH_IPV4, 6, 4, operation)
    known = packed_mac(target_mac) if operation == ARP_REPLY else bytes(6)
    body = header + packed_mac(mac) + packed(address) + known + packed(target)
    return ethernet(mac, target_mac, body, ETH_ARP)


def _ipv4(
    source: str, target: str, protocol: int, payload: bytes, fragment: int, options: bytes = b""
) -> bytes:
    size = 20 + len(options)
    fields = (0x40 | size // 4, size + len(payload), fragment, 255, protocol)
    header = struct.pack("!BxHIBBxx", *fields) + packed(source) + packed(target) + options
    return _with_checksum(header, 10) + payload


def ip(source: str, target: str, protocol: int, payload: bytes, options: bool = False) -> bytes:
    """With `options`, padding options come before the payload and so move it."""
    if ":" not in source:
        return _ipv4(source, target, protocol, payload, 0, b"\1" * 8 if options else b"")
    if options:
        protocol, payload = OPTIONS, bytes([protocol, 0, 1, 4, 0, 0, 0, 0]) + payload
    header = struct.pack("!IHBB", 6 << 28, len(payload), protocol, 255)
    return header + packed(source) + packed(target) + payload


def fragments(
    source: str, target: str, protocol: int, payload: bytes, ident: int, size: int = 1400
) -> list[bytes]:
    """Packets that each carry `size` bytes of the payload, a multiple of eight."""
    packets = []
    for offset in range(0, len(payload), size):
        piece, more = payload[offset : offset + size], offset + size < len(payload)
        if ":" in source:
            header = struct.pack("!BxHI", protocol, offset | more, ident)
            packets.append(ip(source, target, FRAGMENT, header + piece))
        else:
            field = ident << 16 | more << 13 | offset // 8
            packets.append(_ipv4(source, target, protocol, piece, field))
    return packets


def udp(source: str, target: str, source_port: int, port: int, data: bytes) -> bytes:
    datagram = struct.pack("!HHHxx", source_port, port, 8 + len(data)) + data
    return _transport(source, target, UDP, datagram, 6)


def tcp(
    source: str,
    target: str,
    source_port: int,
    port: int,
    flags: int,
    seq: int,
    data: bytes = b"",
    ack: int = 0,
) -> bytes:
    segment = struct.pack("!HHIIBBH4x", source_port, port, seq, ack, 5 << 4, flags, 8192) + data
    return _transport(source, target, TCP, segment, 16)


def _crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def sctp_init(source_port: int, port: int, data: bytes, answer: bool = False) -> bytes:
    """An INIT, or with `answer` its INIT ACK. `data` rides in a parameter."""
    tag = 0x1AB
    parameter = struct.pack("!HH", 7 if answer else 0x8005, 4 + len(data)) + data
    body = struct.pack("!IIHHI", tag, 65535, 1, 1, 1) + parameter
    chunk = struct.pack("!BxH", 2 if answer else 1, 4 + len(body)) + body + bytes(-len(body) % 4)
    header = struct.pack("!HHI", source_port, port, tag if answer else 0)
    return header + _crc32c(header + bytes(4) + chunk).to_bytes(4, "little") + chunk


def icmp(source: str, target: str, kind: int, code: int, body: bytes) -> bytes:
    """A whole IP packet. `body` is all that follows the checksum."""
    message = bytes([kind, code, 0, 0]) + body
    if ":" in source:
        return ip(source, target, ICMPV6, _transport(source, target, ICMPV6, message, 2))
    return ip(source, target, ICMP, _with_checksum(message, 2))


def neighbour_solicit(source: str, target: str, wanted: str, mac: str | None) -> bytes:
    option = b"\1\1" + packed_mac(mac) if mac else b""
    return icmp(source, target, NEIGHBOUR_SOLICIT, 0, bytes(4) + packed(wanted) + option)


def neighbour_advert(source: str, target: str, claimed: str, mac: str) -> bytes:
    override = b"\x20\0\0\0"
    body = override + packed(claimed) + b"\2\1" + packed_mac(mac)
    return icmp(source, target, NEIGHBOUR_ADVERT, 0, body)


@dataclass(frozen=True)
class Packet:
    """An IP packet, with any IPv6 extension headers left in the payload."""

    source_mac: str
    source: str
    target: str
    protocol: int
    payload: bytes


def parse(frame: bytes) -> Packet | None:
    kind, mac, data = int.from_bytes(frame[12:14]), frame[6:12].hex(":"), frame[14:]
    if kind == ETH_IPV4 and len(data) >= 20:
        ends, protocol = (data[12:16], data[16:20]), data[9]
        payload = data[(data[0] & 15) * 4 : int.from_bytes(data[2:4])]
    elif kind == ETH_IPV6 and len(data) >= 40:
        ends, protocol = (data[8:24], data[24:40]), data[6]
        payload = data[40 : 40 + int.from_bytes(data[4:6])]
    else:
        return None
    return Packet(mac, str(ip_address(ends[0])), str(ip_address(ends[1])), protocol, payload)
