"""The life of the packages on a fresh Debian with systemd and Docker, in QEMU.

The tests are steps of one story, since each boot takes minutes.
"""

import json
import re
import shutil

import pytest

from machine import PATIENCE, Machine, furnish
from traffic import (
    ALLOWED,
    FORBIDDEN,
    await_arrivals,
    expect_enforced,
    expect_open,
    start_containers,
)
from tree import CACHE, package, run

KERNEL = "6.12"
READY = "bastionctl status --wait 500"
APPLY = "bastionctl apply -f /ship/policy.yaml"
ENABLE = "systemctl enable --now bastion"
# Removal must pass this on to --cleanup.
PINS = "/sys/fs/bpf/elsewhere"
SET_OPTIONS = f"""echo 'BASTION_OPTIONS="--pin-dir {PINS}"' >/etc/default/bastion"""


def add_packages(folder):
    shutil.copy(package("*.rpm"), folder / "bastion.rpm")
    shutil.copy(package("*.deb"), folder / "bastion.deb")
    unpacked = folder / "newer"
    run("dpkg-deb", "--raw-extract", package("*.deb"), unpacked)
    control = unpacked / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+1", control.read_text()))
    run("dpkg-deb", "-Zgzip", "--build", unpacked, folder / "newer.deb")


@pytest.fixture(scope="module")
def debian(root):
    run("cp", "--archive", "--link", CACHE / "debian-12/root", root)
    furnish(root, KERNEL)
    add_packages(root / "ship")
    units = root / "etc/systemd/system"
    for unit in (root / "ship").glob("*.service"):
        shutil.copy(unit, units)
        (units / "multi-user.target.wants" / unit.name).symlink_to(f"../{unit.name}")
    # Slow under emulation, and of no concern to containers. udev still sees their links.
    for name in ("getty.target", "systemd-logind.service", "systemd-udev-trigger.service"):
        (units / name).symlink_to("/dev/null")
    settings = root / "etc/systemd/system.conf.d"
    settings.mkdir()
    (settings / "slow.conf").write_text(f"[Manager]\nDefaultTimeoutStartSec={PATIENCE}\n")
    machine = Machine(root, KERNEL)
    try:
        machine.boot()
        machine.run("systemctl start docker")
        start_containers(machine)
        yield machine
    finally:
        machine.cut_power()


@pytest.fixture
def machine(debian):
    yield debian
    # pytest shows this if the test failed.
    print(debian.run("journalctl --boot --unit bastion --lines 40"))


def service(machine, field):
    return machine.run(f"systemctl show --value --property {field} bastion")


def install(machine, command):
    said = machine.run(command)
    assert ENABLE in said
    assert service(machine, "UnitFileState") == "disabled"
    assert service(machine, "ActiveState") == "inactive"
    expect_open(machine)


def upgrade(machine, command):
    before, process = expect_enforced(machine), service(machine, "MainPID")
    said = machine.run(command)
    machine.run(READY)
    expect_enforced(machine, since=before)
    assert service(machine, "MainPID") not in (process, "0")
    assert ENABLE not in said


def remove(machine, command):
    machine.run(f"test -d {PINS}")
    machine.run(command)
    assert not machine.succeeds(f"test -e {PINS}")
    assert not machine.succeeds("busybox pidof bastiond")
    assert not machine.succeeds("ls /etc/systemd/system/*.wants/bastion.service")
    expect_open(machine)


def test_installing_starts_nothing(machine):
    install(machine, "dpkg --install /ship/bastion.deb")
    assert machine.run("systemd-analyze verify --man=no bastion.service") == ""


def test_the_service_enforces_policy(machine):
    machine.run(f"{SET_OPTIONS} && {ENABLE} && {READY} && {APPLY}")
    expect_enforced(machine)
    assert machine.run("docker info --format '{{.CgroupDriver}}'") == "systemd"
    states = {
        row["name"]: row["state"] for row in json.loads(machine.run("bastionctl workloads --json"))
    }
    assert states == dict.fromkeys(["db", "api", "agent"], "protected")
    machine.run("systemctl reload bastion")
    machine.run(f"{READY} && journalctl --sync && journalctl --unit bastion | grep reread")


def test_an_upgrade_leaves_no_gap(machine):
    upgrade(machine, "dpkg --install /ship/newer.deb")


def test_the_watchdog_replaces_a_daemon_that_hangs(machine):
    before, process = expect_enforced(machine), service(machine, "MainPID")
    machine.run(f"kill -STOP {process}")
    machine.run(f"timeout 120 sh -c 'while test -d /proc/{process}; do sleep 1; done'")
    machine.run(READY)
    expect_enforced(machine, since=before)
    assert service(machine, "NRestarts") == "1"


def test_nothing_leaks_after_a_power_cut(machine):
    # The policy is the last thing written, and nothing but the daemon syncs it.
    machine.run(f"bastionctl delete -f /ship/policy.yaml && sync && {APPLY}")
    machine.cut_power()
    machine.boot()
    machine.run(f"systemctl is-system-running --wait && {READY}")
    since_boot = await_arrivals(machine, ALLOWED)
    assert since_boot.arrived(FORBIDDEN) == dict.fromkeys(FORBIDDEN, 0)
    # Docker answers only once it has restarted every container, and until then they are closed.
    expect_enforced(machine, since=since_boot)


def test_removal_lifts_enforcement_and_purging_forgets_policy(machine):
    remove(machine, "dpkg --remove bastion")
    machine.run("test -s /var/lib/bastion/applied.json")
    machine.run("dpkg --purge bastion")
    assert machine.run("find /etc /usr/sbin /var/lib -maxdepth 3 -name 'bastion*'") == ""


def test_the_rpm_does_the_same(machine):
    # rpm knows nothing of the libraries that dpkg installed.
    install(machine, "rpm --install --nodeps --force-debian /ship/bastion.rpm")
    machine.run(f"{SET_OPTIONS} && {ENABLE} && {READY} && {APPLY}")
    upgrade(machine, "rpm --reinstall --nodeps --force-debian /ship/bastion.rpm")
    remove(machine, "rpm --erase --force-debian bastion")
