"""A machine in QEMU with a disk of its own and no network device, driven over a serial port."""

import shutil
import socket
import subprocess
from pathlib import Path

from tree import CACHE, SOURCE, run

GUEST_FILES = Path(__file__).with_name("guest")
# For a boot or a command, on a busy machine that emulates in software.
PATIENCE = 600


def furnish(root: Path, kernel: str) -> None:
    """Adds the kernel's modules to a root file system, and the tests' own files as /ship."""
    modules = CACHE / f"linux-{kernel}/lib/modules"
    run("cp", "--archive", "--link", modules, root / "lib/")
    shutil.copytree(GUEST_FILES, root / "ship", dirs_exist_ok=True)
    run("cc", "-static", "-O2", "-o", root / "ship/peer", GUEST_FILES.with_name("peer.c"))


class Machine:
    def __init__(self, root: Path, kernel: str, *, read_only: bool = False):
        """Makes a disk from the folder `root`, and keeps its own files beside that."""
        self.folder = root.parent
        self.kernel = CACHE / f"linux-{kernel}"
        self.read_only = read_only
        self.console = self.folder / "console.log"
        self._qemu: subprocess.Popen[bytes] | None = None
        run("mkfs.ext4", "-q", "-E", "lazy_itable_init=0", "-d", root, self.folder / "disk", "2G")

        initrd = self.folder / "initrd"
        initrd.mkdir()
        shutil.copy(GUEST_FILES / "initrd-init", initrd / "init")
        drivers = ["virtio_pci", "virtio_blk", "crc32c_generic", "ext4"]
        with (self.folder / "initrd.cpio").open("wb") as archive:
            argv = [str(SOURCE / "tests/lab/initrd"), str(initrd), str(self.kernel), *drivers]
            subprocess.run(argv, stdout=archive, check=True)

    def boot(self) -> None:
        self._port, far_end = socket.socketpair()
        self._port.settimeout(PATIENCE)
        self._answers = self._port.makefile("r", errors="replace")
        access, protected = ("ro", "on") if self.read_only else ("rw", "off")
        options = f"console=ttyS0 quiet panic=-1 mitigations=off lsm=capability,bpf access={access}"
        argv = [
            *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64"),
            *("-nodefaults", "-no-reboot", "-display", "none"),
            *("-accel", "tcg,thread=multi", "-cpu", "max", "-smp", "2", "-m", "2048"),
            *("-kernel", f"{self.kernel}/vmlinuz", "-initrd", "initrd.cpio", "-append", options),
            *("-drive", f"file=disk,format=raw,if=virtio,readonly={protected}"),
            *("-serial", f"file:{self.console}"),
            *("-chardev", f"socket,id=port,fd={far_end.fileno()}", "-serial", "chardev:port"),
        ]
        with far_end:
            self._qemu = subprocess.Popen(
                argv, cwd=self.folder, stdin=subprocess.DEVNULL, pass_fds=[far_end.fileno()]
            )
        self._read_answer()

    def cut_power(self) -> None:
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
            self._qemu = None
            self._answers.close()
            self._port.close()

    def _read_answer(self) -> tuple[int, str]:
        lines: list[str] = []
        for line in self._answers:
            if line.startswith("--status "):
                return int(line.split()[1]), "".join(lines).strip()
            lines.append(line)
        raise EOFError(f"the machine stopped:\n{self.console.read_text(errors='replace')[-4000:]}")

    def attempt(self, command: str) -> tuple[int, str]:
        """The status and output of one line of shell."""
        self._port.sendall(f"{command}\n".encode())
        return self._read_answer()

    def succeeds(self, command: str) -> bool:
        return self.attempt(command)[0] == 0

    def run(self, command: str) -> str:
        status, output = self.attempt(command)
        assert status == 0, f"`{command}` exited with {status}:\n{output}"
        return output
