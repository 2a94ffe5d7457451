"""Sockets made in another process's cgroup, for containers that Bastion knows by theirs."""

import functools
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

from .system import LabError, cgroup

# A socket belongs to the cgroup of the process that made it, and threads can't move on their own.
# The maker leaves again at once, or it would keep the cgroup and the namespace alive.
MAKER = """
import ctypes, pathlib, socket, sys
channel, home = socket.socket(fileno=0), sys.argv[1]
libc, host = ctypes.CDLL(None, use_errno=True), open("/proc/1/ns/net")
while request := channel.recv(4096):
    *numbers, namespace, folder = request.decode().split(maxsplit=4)
    try:
        with open(namespace) as target:
            if libc.setns(target.fileno(), 0):
                raise OSError(ctypes.get_errno(), "setns")
        pathlib.Path(folder, "cgroup.procs").write_text("0")
        try:
            made = socket.socket(*map(int, numbers))
        finally:
            libc.setns(host.fileno(), 0)
            pathlib.Path(home, "cgroup.procs").write_text("0")
        with made:
            socket.send_fds(channel, [b"0"], [made.fileno()])
    except OSError as error:
        channel.send(b"%d" % error.errno)
"""

_lock = threading.Lock()


def of_process(pid: int) -> Path:
    """The process's folder in the cgroup v2 hierarchy."""
    lines = Path(f"/proc/{pid}/cgroup").read_text().splitlines()
    return cgroup().parent / next(line[4:] for line in lines if line.startswith("0::/"))


@functools.cache
def _maker() -> socket.socket:
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        argv = [sys.executable, "-S", "-c", MAKER, str(of_process(os.getpid()))]
        subprocess.Popen(argv, stdin=theirs.fileno())
    return ours


def make_socket(pid: int, family: int, kind: int, protocol: int) -> socket.socket:
    """A socket as the process would make it: in its network namespace and its cgroup."""
    folder = of_process(pid)
    with _lock:
        _maker().send(f"{family:d} {kind:d} {protocol:d} /proc/{pid}/ns/net {folder}".encode())
        answer, descriptors, *_ = socket.recv_fds(_maker(), 16, 1)
    if not descriptors:
        raise LabError(f"making a socket in {folder}: {os.strerror(int(answer))}")
    os.set_inheritable(descriptors[0], False)
    return socket.socket(family, kind, protocol, descriptors[0])
