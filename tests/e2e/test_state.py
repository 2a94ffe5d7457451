"""The state folder when the disk is full or read-only, or the policy folder is broken."""

import json
import shutil

import pytest

from lab import HOST, expect, traffic, wait_until
from lab.bastion import manifest
from lab.policies import allow, network_policy, pods

ONLY_API = network_policy("db", ingress=[allow(pods(app="api"))])
ONLY_WEB = network_policy("db", ingress=[allow(pods(app="web"))])
BROKEN = manifest(ONLY_WEB).replace("podSelector", "podSelecter")


@pytest.fixture
def expect_only(shop):
    visits = {name: traffic(getattr(shop, name), shop.db, 80) for name in ("api", "web")}
    expect(passing=visits["api"] + visits["web"])
    return lambda name: expect(visits[name], visits["web" if name == "api" else "api"])


@pytest.fixture
def disk(bastion):
    """The state folder, as a small file system of its own."""
    bastion.state_dir.mkdir()
    HOST.run("mount", "-t", "tmpfs", "-o", "size=256k", "disk", bastion.state_dir)
    yield bastion.state_dir
    HOST.run("umount", "--lazy", bastion.state_dir)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_full_disk(expect_only, bastion, disk):
    bastion.start().apply(ONLY_API)
    filler = disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(disk).free))
    before = contents(disk), bastion.query("get")

    done = bastion.ctl("apply", "-f", "-", stdin=manifest(ONLY_WEB), check=False)
    assert done.returncode != 0
    assert "No space" in done.stderr
    assert (contents(disk), bastion.query("get")) == before
    expect_only("api")

    bastion.kill()
    bastion.start()
    expect_only("api")

    filler.unlink()
    bastion.apply(ONLY_WEB)
    expect_only("web")


def test_read_only_state(expect_only, bastion, disk):
    HOST.run("mount", "-o", "remount,ro", disk)
    file = bastion.policy_dir / "db.yaml"
    file.write_text(manifest(ONLY_API))
    bastion.start()
    expect_only("api")

    closed = manifest(network_policy("api", egress=[]))
    done = bastion.ctl("apply", "-f", "-", stdin=closed, check=False)
    assert done.returncode != 0
    assert "Read-only" in done.stderr
    expect_only("api")

    file.write_text(manifest(ONLY_WEB))
    bastion.ctl("reload")
    bastion.wait()
    expect_only("web")


@pytest.mark.parametrize("name", ["applied.json", "last-good.json"])
def test_state_of_a_newer_version_is_left_alone(expect_only, bastion, name):
    (bastion.policy_dir / "clerk.yaml").write_text(manifest(network_policy("clerk", ingress=[])))
    bastion.start().apply(ONLY_API)
    bastion.stop()

    file = bastion.state_dir / name
    state = json.loads(file.read_text())
    file.write_text(json.dumps(state | {"format": state["format"] + 1}))
    before = contents(bastion.state_dir)
    assert "newer" in bastion.refusal_to_start()
    assert contents(bastion.state_dir) == before
    expect_only("api")


def test_failed_start_after_a_reboot(shop, outside, temp, bastion):
    def visits(name):
        return traffic(temp.container(name, shop.front, serve=()), outside, 80)

    bastion.start().apply(ONLY_API)
    kept = contents(bastion.state_dir)
    bastion.cleanup()
    (bastion.state_dir / "applied.json").write_text('{"format": 1000}')
    assert "stay closed" not in bastion.refusal_to_start()
    older = visits("after-cleanup")
    expect(passing=older)

    # A reboot takes what is in the kernel, but leaves the disk.
    (bastion.state_dir / "engine.json").write_bytes(kept["engine.json"])
    assert "stay closed" not in bastion.refusal_to_start("--mode", "audit")
    assert "stay closed" in bastion.refusal_to_start()
    newer = visits("after-reboot")
    expect(passing=older, dropped=newer)

    bastion.cleanup()
    expect(passing=newer)


def restart_unhealthy(bastion):
    bastion.kill()
    bastion.start(wait=False)
    wait_until(lambda: "shop/db" in bastion.workloads(), "the containers to be listed")
    assert bastion.ctl("status", "--wait", 1, check=False).returncode == 1
    assert "db.yaml" in str(bastion.query("status")["problems"])


def test_broken_file_keeps_its_last_good_version(shop, temp, expect_only, bastion):
    file = bastion.policy_dir / "db.yaml"
    file.write_text(manifest(ONLY_API))
    bastion.start()

    file.write_text(BROKEN)
    restart_unhealthy(bastion)
    expect_only("api")

    # As after a reboot, only the disk remembers.
    bastion.cleanup()
    restart_unhealthy(bastion)
    expect_only("api")
    newcomer = temp.container("newcomer", shop.front)
    expect(passing=traffic(newcomer, shop.web, 80), dropped=traffic(newcomer, shop.db, 80))


def test_broken_file_with_nothing_to_go_by(shop, outside, temp, expect_only, bastion):
    file = bastion.policy_dir / "db.yaml"
    file.write_text(manifest(ONLY_API))
    bastion.start().stop()
    file.write_text(BROKEN)
    shutil.rmtree(bastion.state_dir)

    restart_unhealthy(bastion)
    newcomers = [
        temp.container(name, place, serve=())
        for name, place in (("one", shop.front), ("two", "host"))
    ]
    visits = [probe for one in newcomers for probe in traffic(one, outside, 80)]
    expect(dropped=visits)
    expect_only("api")

    restart_unhealthy(bastion)
    expect(dropped=visits)
    expect_only("api")

    file.write_text(manifest(ONLY_WEB))
    bastion.ctl("reload")
    bastion.wait()
    expect(passing=visits)
    expect_only("web")
