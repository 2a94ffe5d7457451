"""A crash, a restart or an upgrade drops no allowed packet and passes no forbidden one."""

import itertools
import random
import socket
import time

import pytest

from lab import HOST, SILENCE, VERSIONS, expect, traffic, wait_until
from lab.background import repeating
from lab.bastion import manifest
from lab.eager import FORBIDDEN_PORT, Eager
from lab.policies import allow, network_policy, pods, ports
from lab.timing import SLOWDOWN
from lab.vigil import Sink, Vigil
from rush import EAGER_POLICY

CLOSED_PORT = 6000


def policies(revision=0):
    """Each revision needs new rule sets, and none changes a verdict that the vigil tests."""
    open_ports = ports(80, 7080, 20_000 + revision)
    rules = [allow(ports=open_ports)]
    db = network_policy("db", ingress=[*rules, allow(pods(app="api"))])
    db["metadata"]["annotations"] = {"revision": str(revision)}
    return [
        db,
        network_policy("web", egress=rules),
        network_policy("agent", ingress=rules, egress=rules),
        EAGER_POLICY,
    ]


@pytest.fixture
def begin(shop, outside, temp, bastion):
    """Starts Bastion, and returns a vigil over each kind of path that it judges."""

    def begin(*flags):
        agent = temp.container("agent", "host", serve=(7080,), CapDrop=["NET_RAW"])
        vigil = temp.enter_context(Vigil())
        forbidden = [
            (shop.guest, shop.db),
            (shop.web, outside),
            (shop.api, HOST),
            (agent, shop.api),
            (outside, agent),
        ]
        for port, (source, target) in enumerate(forbidden, CLOSED_PORT):
            vigil.forbid(source, target, port)
        bastion.start(*flags).apply(*policies())
        for version in VERSIONS:
            vigil.allow(shop.api, shop.db.ip(version), 80, pings=True)
            vigil.allow(shop.web, outside.ip(version), 80)
            vigil.allow(outside, HOST.ip(version), 8080)
        vigil.allow(shop.api, agent.ip(4), 7080)
        vigil.allow(agent, shop.db.ip(6), 80)
        return vigil

    return begin


def test_kills_at_random_moments(request, engine, shop, outside, temp, bastion, begin):
    chance = random.Random(request.config.getoption("seed"))
    eager, revisions, acknowledged = Eager(engine), itertools.count(1), [0]
    sinks = [temp.enter_context(Sink(node, FORBIDDEN_PORT)) for node in (outside, shop.api)]

    def churn():
        eager.run(shop.front, [outside.ip(4), shop.api.ip(6)], patience=SILENCE)

    def apply():
        revision = next(revisions)
        done = bastion.ctl("apply", "-f", "-", stdin=manifest(*policies(revision)), check=False)
        if done.returncode == 0:
            acknowledged.append(revision)

    churn()
    assert all(sink.take() for sink in sinks)
    with begin().kept():
        with repeating(churn), repeating(apply, 0.02 * SLOWDOWN):
            for _ in range(request.config.getoption("kills") // 2):
                # One kill finds the daemon at work, and the next comes somewhere in its start.
                bastion.kill()
                began = time.monotonic()
                bastion.start(wait=False)
                startup = time.monotonic() - began
                time.sleep(chance.uniform(0, 0.2 * SLOWDOWN))
                bastion.kill()
                service = bastion.launch()
                time.sleep(chance.uniform(0, startup))
                service.require_running()
        bastion.wait()
    assert not any(sink.take() for sink in sinks)
    assert len(acknowledged) > 1
    [stored] = [row for row in bastion.query("get") if row["metadata"]["name"] == "db"]
    assert int(stored["metadata"]["annotations"]["revision"]) >= acknowledged[-1]


def folders(bastion):
    return sorted(path.name for path in bastion.pin_dir.iterdir() if path.is_dir())


def renumber(bastion, family, step):
    """Makes the pinned maps look like those of an older or a newer Bastion."""
    [folder] = bastion.pin_dir.glob(f"{family}-*")
    number = int(folder.name.removeprefix(f"{family}-"))
    return folder.rename(folder.with_name(f"{family}-{number + step}"))


@pytest.mark.parametrize(
    ("family", "datapath"),
    [
        ("rules", "tc"),
        ("rules", "xdp"),
        ("flows", "tc"),
        ("flows", "xdp"),
    ],
)
def test_upgrade_to_a_new_layout(bastion, begin, family, datapath):
    with begin("--datapath", datapath).kept():
        current = folders(bastion)
        for revision in (1, 2):
            bastion.stop()
            older = renumber(bastion, family, -1)
            bastion.start("--datapath", datapath).apply(*policies(revision))
            wait_until(lambda older=older: not older.exists(), "the old maps to go")
    assert folders(bastion) == current


@pytest.mark.parametrize("family", ["rules", "flows"])
def test_pins_of_a_newer_version_are_left_alone(shop, bastion, family):
    allowed, refused = traffic(shop.api, shop.db, 81), traffic(shop.web, shop.db, 81)
    expect(passing=allowed + refused)
    bastion.start().apply(*policies())
    bastion.stop()

    renumber(bastion, family, +1)
    pins = sorted(bastion.pin_dir.rglob("*"))
    assert "newer" in bastion.refusal_to_start()
    assert sorted(bastion.pin_dir.rglob("*")) == pins
    expect(passing=allowed, dropped=refused)
    renumber(bastion, family, -1)


def test_restart_with_a_slow_engine(engine, bastion, begin):
    with begin().kept():
        bastion.stop()
        with engine.frozen():
            bastion.start(wait=False)
            time.sleep(1.5 * SLOWDOWN)
            assert not bastion.query("status")["ready"]
        bastion.wait()


@pytest.mark.dockerd("--live-restore")
def test_live_restore(engine, shop, temp, bastion):
    allowed, refused = traffic(shop.api, shop.db, 81), traffic(shop.web, shop.db, 81)
    expect(passing=allowed + refused)
    bastion.start().apply(*policies())
    lasting = [
        temp.connection(shop.api, address, 81, socket.SOCK_STREAM).probe
        for address in shop.db.addresses.values()
    ]

    engine.stop()
    try:
        expect(passing=allowed + lasting, dropped=refused)
        bastion.stop()
        bastion.start(wait=False)
        expect(passing=allowed + lasting, dropped=refused)
    finally:
        engine.start(*engine.flags)
    bastion.wait()
    expect(passing=allowed + lasting, dropped=refused)

    newcomer = temp.container("newcomer", shop.front)
    expect(passing=traffic(newcomer, shop.db, 80), dropped=traffic(newcomer, shop.db, 81))
