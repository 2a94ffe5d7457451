"""With no daemon to judge it, a new container sends and receives nothing."""

import os
import select
import socket

import pytest

from lab import HOST, PATIENCE, expect, pings, raw, traffic, wait_until
from lab.bastion import manifest
from lab.policies import allow, network_policy, ports
from lab.timing import PROMPTLY

TABLE = "table bridge bastion"


def visits(container, *peers):
    probes = []
    for peer in peers:
        probes += traffic(container, peer, 80) + pings(container, peer)
    return probes + traffic(HOST, container, 80)


@pytest.mark.vm
@pytest.mark.quick
def test_new_containers(shop, outside, temp, bastion):
    def newcomers(era):
        annex = temp.network(f"{era}-annex")
        near = temp.container(f"{era}-near", shop.front)
        one, two = (temp.container(f"{era}-{name}", annex) for name in ("one", "two"))
        probes = visits(near, shop.db, outside) + traffic(shop.api, near, 80)
        probes += visits(one, two, outside)
        # These need no neighbour discovery.
        return probes + [raw.datagram(*pair, 4) for pair in ((near, shop.db), (one, two))]

    expect(passing=newcomers("early"))

    bastion.start().kill()
    late = newcomers("late")
    expect(passing=visits(shop.api, shop.db, outside), dropped=late)

    bastion.start()
    expect(passing=late)


def test_restarted_container_and_published_port(outside, temp, bastion):
    server = temp.container("server", "bridge", publish={8090: 80})
    expect(passing=traffic(outside, HOST, 8090))

    bastion.start().stop()
    server.restart()
    temp.echo(server, 80)
    expect(dropped=visits(server, outside), failing=traffic(outside, HOST, 8090))

    bastion.cleanup()
    expect(passing=visits(server, outside) + traffic(outside, HOST, 8090))


def test_audit_lifts_it(shop, outside, temp, bastion):
    bastion.start().stop()
    first = temp.container("first", shop.front)
    expect(dropped=visits(first, outside))

    bastion.start("--mode", "audit").kill()
    expect(passing=visits(first, outside) + visits(temp.container("second", shop.front), outside))


def reload_firewall(ruleset=""):
    """As nftables.service does. Docker's rules go too, and it would not put them back."""
    saved = {tool: HOST.run(f"{tool}-save") for tool in ("iptables", "ip6tables")}
    HOST.run("nft", "--file", "-", stdin=f"flush ruleset\n{ruleset}")
    for tool, dockers in saved.items():
        HOST.run(f"{tool}-restore", stdin=dockers)


def test_firewall_reload(shop, outside, temp, bastion):
    allowed, refused = traffic(shop.api, outside, 80), traffic(shop.api, outside, 81)
    expect(passing=allowed + refused)
    bastion.start().apply(network_policy("api", egress=[allow(ports=ports(80))]))
    assert TABLE in HOST.run("nft", "list", "ruleset")
    allowed += visits(temp.container("before", shop.front), shop.db, outside)

    reload_firewall()
    wait_until(lambda: TABLE in HOST.run("nft", "list", "tables"), "the table", PROMPTLY)
    bastion.wait()
    bastion.kill()
    after = temp.container("after", shop.front)
    expect(passing=allowed, dropped=refused + visits(after, shop.db, outside))


def test_saved_ruleset(shop, outside, temp, bastion):
    """`nft list ruleset >/etc/nftables.conf` must not cost the host its firewall at boot."""
    gone = temp.container("gone", shop.front)
    bastion.start()
    saved = HOST.run("nft", "list", *TABLE.split())
    assert "drop" in saved
    gone.stop()

    reload_firewall(saved)
    bastion.wait()
    bastion.kill()
    late = temp.container("late", shop.front)
    expect(passing=visits(shop.api, shop.db, outside), dropped=visits(late, shop.db, outside))

    # Nor does the copy close anything once Bastion is gone.
    bastion.cleanup()
    reload_firewall(saved)
    try:
        expect(passing=visits(late, shop.db, outside))
    finally:
        HOST.run("nft", "delete", *TABLE.split())


def boot_with_saved_ruleset(bastion):
    """A reboot takes what is in the kernel, but leaves the disk."""
    bastion.start()
    saved = HOST.run("nft", "list", *TABLE.split())
    memory = (bastion.state_dir / "engine.json").read_bytes()
    bastion.cleanup()
    (bastion.state_dir / "engine.json").write_bytes(memory)
    reload_firewall(saved)


def test_saved_ruleset_and_a_failed_start(shop, outside, temp, bastion):
    boot_with_saved_ruleset(bastion)
    older = visits(temp.container("older", shop.front), outside)
    (bastion.state_dir / "applied.json").write_text('{"format": 1000}')
    assert "stay closed" in bastion.refusal_to_start()
    newer = visits(temp.container("newer", shop.front), outside)
    expect(passing=older, dropped=newer)

    # The next attempt must not take them for older than the table.
    assert "stay closed" in bastion.refusal_to_start()
    expect(passing=older, dropped=newer)


def test_saved_ruleset_and_running_containers(shop, outside, temp, bastion):
    boot_with_saved_ruleset(bastion)
    running = visits(temp.container("running", shop.front), outside)
    expect(passing=running)

    ready_by_descriptor(bastion, "--docker-socket", str(bastion.folder / "no-engine"))
    expect(passing=running)


def ready_by_descriptor(bastion, *options):
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as pipe:
        bastion.launch(*options, "--ready-fd", str(writer), descriptors=[writer])
        os.close(writer)
        assert select.select([pipe], [], [], 2 * PATIENCE)[0]
        assert pipe.read(64).endswith(b"\n")


def ready_by_socket(bastion):
    path = str(bastion.folder / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(path)
        manager.settimeout(2 * PATIENCE)
        bastion.launch(environment={"NOTIFY_SOCKET": path})
        while b"READY=1" not in manager.recv(4096).splitlines():
            pass


@pytest.mark.parametrize("become_ready", [ready_by_descriptor, ready_by_socket])
def test_ready_before_the_engine(bare_engine, outside, temp, bastion, become_ready):
    server = temp.container("server", "bridge", serve=(), RestartPolicy={"Name": "always"})
    allowed, refused = traffic(server, outside, 80), traffic(server, outside, 81)
    expect(passing=allowed + refused)
    policy = network_policy("server", egress=[allow(ports=ports(80))])
    (bastion.policy_dir / "server.yaml").write_text(manifest(policy))

    bare_engine.stop()
    try:
        become_ready(bastion)
        # Whatever it would have done after saying so must not matter.
        bastion.kill()
    finally:
        bare_engine.start()
    wait_until(lambda: server.refresh() or server.pid, "the container to restart")
    expect(dropped=allowed + refused)

    bastion.start()
    expect(passing=allowed, dropped=refused)
