"""Archives from which the engine makes images, since the sandbox can pull none."""

import io
import re
import shutil
import tarfile
from pathlib import Path

from .system import LabError, run

# Volumes that lend a `box` container the machine's programs: nginx, redis, iperf3, python3.
MACHINE_TOOLS = ["/usr:/usr:ro", "/etc/alternatives:/etc/alternatives:ro"]


def archive(files: dict[str, bytes], links: dict[str, str] | None = None) -> bytes:
    """A tar of executable files and symbolic links. A name that ends in / is a folder."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            if name.endswith("/"):
                entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
            tar.addfile(entry, io.BytesIO(content))
        for name, target in (links or {}).items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            tar.addfile(entry)
    return buffer.getvalue()


def box() -> bytes:
    """The root file system of the image `box`: a static busybox, and room for MACHINE_TOOLS."""
    busybox = shutil.which("busybox")
    if not busybox:
        raise LabError("busybox is missing; install busybox-static")
    applets = set(run(busybox, "--list").split()) - {"busybox"}
    return archive(
        {"bin/busybox": Path(busybox).read_bytes(), "tmp/": b"", "www/index.html": b"ok\n"},
        {f"bin/{name}": "busybox" for name in applets} | {"lib": "usr/lib", "lib64": "usr/lib64"},
    )


def files_of(program: str | Path) -> dict[str, bytes]:
    """One of the machine's programs in /bin, and its libraries."""
    path = shutil.which(program)
    if not path:
        raise LabError(f"{program} is missing")
    # The image has no cache of the loader's, so libraries go where it looks by default.
    libraries = re.findall(r"(\S+ => )?/(\S+) \(0x", run("ldd", path))
    content = {
        f"lib/{Path(name).name}" if by_search else name: Path("/", name).read_bytes()
        for by_search, name in libraries
    }
    content[f"bin/{Path(path).name}"] = Path(path).read_bytes()
    return content


def of_program(program: str | Path, files: dict[str, bytes] | None = None) -> bytes:
    """A root file system with that program, and `files`."""
    return archive({"tmp/": b"", **files_of(program), **(files or {})})
