"""What a process and its BPF maps cost, as the kernel accounts for it."""

import ctypes
import os
import time
from pathlib import Path

_libc = ctypes.CDLL(None)


def _fields(path: Path) -> dict[str, str]:
    """Reads a file of `key: value` lines, keeping each value's first word."""
    pairs = (line.partition(":") for line in path.read_text().splitlines())
    return {key: value.split()[0] for key, _, value in pairs if value.strip()}


def cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    if error := _libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, f"the clock of process {pid}: {os.strerror(error)}")
    return time.clock_gettime(clock.value)


def resident_bytes(pid: int) -> int:
    return int(_fields(Path(f"/proc/{pid}/status"))["VmRSS"]) * 1024


def wake_ups(pid: int) -> int:
    threads = Path(f"/proc/{pid}/task").glob("*/status")
    return sum(int(_fields(thread)["voluntary_ctxt_switches"]) for thread in threads)


def _describe_pin(path: Path) -> dict[str, str]:
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_obj_get(bytes(path))
    if descriptor < 0:
        raise OSError(-descriptor, os.strerror(-descriptor), path)
    try:
        return _fields(Path(f"/proc/self/fdinfo/{descriptor}"))
    finally:
        os.close(descriptor)


def map_bytes(pin_dir: Path, pid: int) -> int:
    """The memory of the maps that are pinned under a folder or that a process has open."""
    objects = [_describe_pin(path) for path in pin_dir.rglob("*") if path.is_file()]
    objects += [_fields(path) for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    maps = {info["map_id"]: int(info["memlock"]) for info in objects if "map_type" in info}
    return sum(maps.values())
