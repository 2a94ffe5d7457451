"""The appliance archive on a read-only root with busybox and Docker, in QEMU, with BTF hidden."""

import json
import re
import shutil

import pytest

from machine import GUEST_FILES, Machine, furnish
from traffic import LAN, expect_enforced, expect_open, start_containers
from tree import package, run

KERNEL = "6.1"
PROGRAMS = ["docker", "dockerd", "containerd", "containerd-shim-runc-v2", "runc", "ip", "kmod"]
FOLDERS = "bin dev etc/bastion/policies etc/docker lib proc run sbin sys tmp var/lib/docker"


def add_program(root, name):
    # The machine may have a newer client in /usr/local.
    path = shutil.which(name, path="/usr/sbin:/usr/bin")
    shutil.copy(path, root / "sbin" / name)
    for library in re.findall(r"/(\S+) \(0x", run("ldd", path)):
        (root / library).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"/{library}", root / library)


def make_root(root):
    for folder in FOLDERS.split():
        (root / folder).mkdir(parents=True)
    run("tar", "--extract", "--file", package("*-appliance-*"), "--directory", root)
    # The archive must do without the libraries that the engine brings.
    run("chroot", root, "/opt/bastion/sbin/bastiond", "--version")
    run("chroot", root, "/opt/bastion/sbin/bastionctl", "--version")

    shutil.copy(shutil.which("busybox"), root / "bin")
    run("chroot", root, "/bin/busybox", "--install", "-s", "/bin")
    for name in PROGRAMS:
        add_program(root, name)
    (root / "sbin/modprobe").symlink_to("kmod")
    (root / "var/run").symlink_to("../run")
    (root / "etc/resolv.conf").write_text(f"nameserver {LAN}\n")
    (root / "etc/hosts").touch()
    shutil.copy(GUEST_FILES / "appliance-init", root / "sbin/init")
    shutil.copy(GUEST_FILES / "policy.yaml", root / "etc/bastion/policies")
    furnish(root, KERNEL)


def start_engine(machine):
    """dockerd would give a containerd of its own too little time to start."""
    runtime = "/run/containerd/containerd.sock"
    for command, is_ready in (
        ("containerd --root /var/lib/docker/containerd", f"test -S {runtime}"),
        (f"dockerd --containerd {runtime} --iptables=false --bridge=none", "docker version"),
    ):
        machine.run(
            f"{command} >/run/engine.log 2>&1 & until {is_ready}; do"
            " sleep 2; kill -0 $! || { tail /run/engine.log; exit 1; }; done"
        )
    machine.run("echo 1 >/proc/sys/net/ipv4/ip_forward")


@pytest.fixture(scope="module")
def appliance(root):
    make_root(root)
    machine = Machine(root, KERNEL, read_only=True)
    try:
        machine.boot()
        start_engine(machine)
        start_containers(machine)
        expect_open(machine)
        machine.run("mkfifo /run/ready; bastiond --ready-fd 3 3>/run/ready >/run/log 2>&1 &")
        machine.run('test -n "$(head -c 1 /run/ready)" || ! cat /run/log')
        machine.run("bastionctl status --wait 500")
        yield machine
    finally:
        machine.cut_power()


def test_a_kernel_without_btf_is_enough(appliance):
    assert not appliance.succeeds("test -e /sys/kernel/btf/vmlinux")
    appliance.run("bastiond --probe")


def test_policy_and_the_host_guard_hold(appliance):
    expect_enforced(appliance)


def test_the_spoof_guard_holds(appliance):
    inside = f"nsenter -n -t {appliance.run('docker inspect --format {{.State.Pid}} db')}"
    appliance.run(f"{inside} /sbin/ip address add 172.30.0.99/24 dev eth0")
    assert appliance.succeeds(f"{inside} ping -c 1 -W 10 {LAN}")
    assert not appliance.succeeds(f"{inside} ping -c 1 -W 3 -I 172.30.0.99 {LAN}")
    refusals = json.loads(appliance.run("bastionctl flows --denied --json"))
    assert {"host", "spoof"} <= {row["reason"] for row in refusals if row["from"] == "default/db"}


def test_only_apply_misses_a_writable_state_folder(appliance):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    status, said = appliance.attempt(f"echo '{json.dumps(namespace)}' | bastionctl apply -f -")
    assert (status, "Read-only file system" in said) == (1, True), said
    appliance.run("bastionctl reload && bastionctl status")
