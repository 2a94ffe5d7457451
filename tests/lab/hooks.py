"""BPF programs on links, as another tool would see and handle them.

Debian 12's bpftool and tc know nothing of tcx, so this asks the kernel itself.
"""

import contextlib
import ctypes
import functools
import json
import os
import platform
import socket
import struct
from collections.abc import Iterator
from pathlib import Path

from .node import Node
from .system import run

SYS_BPF = {"x86_64": 321, "aarch64": 280}
PROG_LOAD, OBJ_PIN, OBJ_GET, PROG_ATTACH, PROG_DETACH = 5, 6, 7, 8, 9
PROG_GET_FD_BY_ID, OBJ_GET_INFO_BY_FD, PROG_QUERY = 13, 15, 16
SCHED_CLS = 3
TCX = {"ingress": 46, "egress": 47}
MOST_PROGRAMS = 64

_libc = ctypes.CDLL(None, use_errno=True)


def _bpf(command: int, layout: str, *fields: int) -> int:
    attributes = ctypes.create_string_buffer(struct.pack(f"={layout}", *fields), 128)
    result: int = _libc.syscall(SYS_BPF[platform.machine()], command, attributes, 128)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@contextlib.contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _name(program_id: int) -> str:
    info = ctypes.create_string_buffer(80)
    with _closing(_bpf(PROG_GET_FD_BY_ID, "I", program_id)) as program:
        _bpf(OBJ_GET_INFO_BY_FD, "IIQ", program, len(info), ctypes.addressof(info))
    return info.raw[64:].rstrip(b"\0").decode()


def _tcx_ids(ifindex: int, side: str) -> list[int]:
    ids = (ctypes.c_uint32 * MOST_PROGRAMS)()
    # Some kernels say this of a hook that was never used.
    with contextlib.suppress(FileNotFoundError):
        _bpf(PROG_QUERY, "II8xQI", ifindex, TCX[side], ctypes.addressof(ids), MOST_PROGRAMS)
    return [number for number in ids if number]


@functools.cache
def has_tcx() -> bool:
    try:
        _tcx_ids(socket.if_nametoindex("lo"), "ingress")
    except OSError:
        return False
    return True


def programs(node: Node, link: str, side: str) -> list[str]:
    """The names of the tcx programs, and then of the filters, on one side of a link."""
    with node.entered():
        ids = _tcx_ids(socket.if_nametoindex(link), side) if has_tcx() else []
    filters = json.loads(node.run("tc", "-json", "filter", "show", "dev", link, side))
    options = [(entry["kind"], entry["options"]) for entry in filters if "options" in entry]
    return [_name(number) for number in ids] + [
        _name(option["prog"]["id"]) if "prog" in option else kind for kind, option in options
    ]


def remove_all(node: Node, link: str, side: str) -> None:
    if not has_tcx():
        node.run("tc", "filter", "delete", "dev", link, side)
        return
    with node.entered():
        ifindex = socket.if_nametoindex(link)
        for number in _tcx_ids(ifindex, side):
            with _closing(_bpf(PROG_GET_FD_BY_ID, "I", number)) as program:
                _bpf(PROG_DETACH, "III", ifindex, program, TCX[side])


def drop_frames_of_size(link: str, size: int) -> None:
    """Attaches another tool's program, last, to the ingress of one of the host's links."""
    instructions = [
        (0x61, 0x12, 0, 0),  # r2 = skb->len
        (0xB7, 0, 0, -1),  # r0 = TC_ACT_UNSPEC
        (0x55, 2, 1, size),  # if r2 == size
        (0xB7, 0, 0, 2),  # r0 = TC_ACT_SHOT
        (0x95, 0, 0, 0),  # exit
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("BBhi", *i) for i in instructions))
    licence = ctypes.create_string_buffer(b"GPL")
    addresses = map(ctypes.addressof, (code, licence))
    with _closing(_bpf(PROG_LOAD, "IIQQ", SCHED_CLS, len(instructions), *addresses)) as program:
        if has_tcx():
            _bpf(PROG_ATTACH, "III", socket.if_nametoindex(link), program, TCX["ingress"])
            return
        pin = ctypes.create_string_buffer(b"/sys/fs/bpf/other-tool")
        _bpf(OBJ_PIN, "QI", ctypes.addressof(pin), program)
    run("tc", "qdisc", "replace", "dev", link, "clsact")
    place = ("dev", link, "ingress", "priority", size)
    run("tc", "filter", "add", *place, "bpf", "direct-action", "pinned", pin.value.decode())
    os.unlink(pin.value)


def is_map(pin: Path) -> bool:
    path = ctypes.create_string_buffer(bytes(pin))
    with _closing(_bpf(OBJ_GET, "Q", ctypes.addressof(path))) as descriptor:
        return "map_type" in Path(f"/proc/self/fdinfo/{descriptor}").read_text()
