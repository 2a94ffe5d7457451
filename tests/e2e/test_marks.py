"""An operator's labels and quarantine."""

import socket

import pytest

from lab import HOST, RESOLVER, VERSIONS, Outcome, expect, frames, pings, raw, traffic
from lab.dns import Resolver, outside_lookups
from lab.outside import set_host_resolver
from lab.policies import allow, grant, network_policy, pods
from lab.probes import multicast, token
from lab.wire import Wire

KINDS = (socket.SOCK_STREAM, socket.SOCK_DGRAM)
AUDIT = pytest.param(("--mode", "audit"), id="audit")
TC = pytest.param(("--datapath", "tc"), id="tc", marks=pytest.mark.quick)
XDP = pytest.param(("--datapath", "xdp"), id="xdp")


def open_flows(temp, source, target, port):
    """They have had enough packets to be on the shortcut, if they can be."""
    flows = [
        temp.connection(source, address, port, kind).probe
        for address in target.addresses.values()
        for kind in KINDS
    ]
    for _ in range(2):
        expect(passing=flows)
    return flows


def both_ways(one, other, port=80):
    return traffic(one, other, port) + traffic(other, one, 80)


def one_way(source, target):
    """What needs no answer, and so can't be stopped on the way back."""
    probes = [multicast(source, target, group, 5353) for group in ("224.0.0.251", "ff02::fb")]
    for version in VERSIONS:
        probes += [raw.datagram(source, target, version), raw.protocol(source, target, version, 47)]
    return [*probes, raw.dhcp_offer(source, target), raw.router_advert(source, target)]


def freeze_policy(bastion):
    """Restarts it with a broken file, and nothing to fall back on."""
    bastion.stop()
    (bastion.policy_dir / "new.yaml").write_text("kind: [")
    (bastion.state_dir / "last-good.json").unlink(missing_ok=True)
    bastion.start(wait=False)
    assert "stay closed" in bastion.ctl("status", check=False).stdout


@pytest.mark.parametrize("flags", [AUDIT, TC, XDP])
def test_quarantine_on_a_bridge(shop, outside, temp, bastion, flags):
    bastion.start(*flags)
    db = shop.db
    kept = open_flows(temp, shop.web, shop.api, 80) + traffic(shop.api, outside, 80)
    cut = open_flows(temp, shop.api, db, 80) + open_flows(temp, db, shop.web, 80)
    cut += open_flows(temp, db, outside, 80) + open_flows(temp, HOST, db, 80)
    published = open_flows(temp, outside, HOST, 8080)
    new = both_ways(db, shop.api) + traffic(db, outside, 80) + pings(shop.web, db)
    new_published = traffic(outside, HOST, 8080)
    expect(passing=new + new_published)

    bastion.ctl("quarantine", "shop/db")
    expect(passing=kept, dropped=cut + published)
    expect(dropped=new, failing=new_published)
    row = bastion.workloads()["shop/db"]
    assert (row["quarantined"], row["state"]) == (True, "protected")
    assert bastion.denied("shop/db", reason="quarantine", verdict="deny")

    bastion.ctl("quarantine", "shop/db", "--lift")
    expect(passing=kept + new + new_published)


@pytest.mark.parametrize("flags", [AUDIT, XDP])
def test_quarantine_on_macvlan_and_the_hosts_network(shop, outside, temp, bastion, flags):
    lan = temp.lan("lan", outside, "macvlan")
    one, two = temp.container("one", lan), temp.container("two", lan)
    agent = temp.container("agent", "host", serve=(7080,))
    bastion.start(*flags)
    kept = traffic(HOST, shop.db, 80) + traffic(two, {4: outside.ip(4)}, 80)
    cut = open_flows(temp, one, two, 80) + open_flows(temp, two, one, 80)
    cut += open_flows(temp, agent, shop.db, 80) + open_flows(temp, agent, outside, 80)
    cut += open_flows(temp, outside, HOST, 7080) + open_flows(temp, shop.web, HOST, 7080)
    new = both_ways(one, two) + traffic(agent, shop.db, 80) + traffic(outside, HOST, 7080)
    expect(passing=new)

    for name in ("one", "agent"):
        bastion.ctl("quarantine", name)
    expect(passing=kept, dropped=cut)
    expect(dropped=new)

    for name in ("one", "agent"):
        bastion.ctl("quarantine", name, "--lift")
    expect(passing=new)


def test_quarantine_overrules_grants(shop, temp, bastion):
    temp.container("agent", "host", serve=())
    bastion.start("--datapath", "auto")
    bastion.apply(grant("agent", capture=True), grant("db", unmanaged=True))
    cut, new = open_flows(temp, shop.api, shop.db, 80), both_ways(shop.db, shop.web)
    expect(passing=new)
    assert bastion.query("status")["datapath"] == "tc"

    for name in ("db", "agent"):
        bastion.ctl("quarantine", name)
    expect(dropped=cut + new)
    assert bastion.query("status")["datapath"] == "xdp"


@pytest.mark.parametrize("flags", [AUDIT, XDP])
def test_quarantine_stops_what_needs_no_answer(shop, bastion, flags):
    probes = one_way(shop.db, shop.api) + one_way(shop.api, shop.db)
    bastion.start(*flags).apply(grant("db", unmanaged=True), grant("api", unmanaged=True))
    expect(passing=probes)

    bastion.ctl("quarantine", "db")
    expect(dropped=probes)


@pytest.mark.parametrize("state", ["standard", "audit", "frozen"])
def test_quarantine_closes_dockers_resolver(shop, temp, bastion, state):
    """It asks this upstream from the host's namespace, past the container's link."""
    temp.enter_context(Resolver(HOST))
    set_host_resolver("127.0.0.1")
    temp.callback(set_host_resolver, RESOLVER[4])
    asks = outside_lookups(temp.container("client", shop.front))
    bastion.start("--mode", "audit" if state == "audit" else "standard")
    if state == "frozen":
        freeze_policy(bastion)
    expect(passing=asks)

    bastion.ctl("quarantine", "client")
    expect(dropped=asks)
    bastion.ctl("quarantine", "client", "--lift")
    expect(passing=asks)


def test_quarantine_of_a_host_network_dhcp_server(shop, temp, bastion):
    agent, gateway = temp.container("agent", "host", serve=()), shop.front.gateway

    def offer_arrives():
        marker, ends = token(), (gateway.ip(4), shop.api.ip(4))
        packet = frames.ip(*ends, frames.UDP, frames.udp(*ends, 67, 68, marker))
        with Wire(agent, shop.front.bridge) as sender, Wire(shop.api) as receiver:
            sender.send(frames.ethernet(gateway.mac, shop.api.mac, packet))
            return receiver.sees(marker)

    bastion.start().apply(grant("api", dhcp="client"))
    assert offer_arrives()
    warning = bastion.ctl("quarantine", "agent").stderr
    assert not offer_arrives()
    assert "NET_RAW" in warning


def test_quarantine_lasts(shop, temp, bastion):
    def replica(number):
        labels = {"bastion.namespace": "shop", "com.docker.compose.service": "job"}
        return temp.container(f"job-{number}", shop.front, labels=labels)

    def calls(*containers):
        return [probe for each in containers for probe in both_ways(each, shop.web)]

    first, lone = replica(1), temp.container("lone", shop.front)
    bastion.start()
    expect(passing=calls(first, lone))
    for name in ("job", "lone"):
        bastion.ctl("quarantine", name)

    bastion.kill()
    expect(dropped=calls(first, lone))
    bastion.start("--mode", "audit")
    expect(dropped=calls(first, lone))

    temp.remove(lone)
    assert "shop/lone (not running): quarantined" in bastion.ctl("status").stdout
    second, lone = replica(2), temp.container("lone", shop.front)
    bastion.wait()
    expect(dropped=calls(first, second, lone))

    # A reboot leaves only the state folder.
    bastion.cleanup()
    expect(passing=calls(first, second, lone))
    bastion.start()
    expect(passing=calls(shop.api), dropped=calls(first, second, lone))

    bastion.ctl("quarantine", "job", "--lift")
    expect(passing=calls(first, second), dropped=calls(lone))


def test_label_changes_the_verdict(shop, temp, bastion):
    def visit(container):
        return traffic(container, shop.db, 80)

    worker = temp.container("worker", shop.front)
    bastion.start()
    expect(passing=visit(worker) + visit(shop.api))
    bastion.apply(network_policy("db", ingress=[allow(pods(app="api"), pods(debug="true"))]))
    cut = open_flows(temp, shop.api, shop.db, 80)
    expect(dropped=visit(worker))

    bastion.ctl("label", "worker", "debug=true")
    assert visit(worker)[1].attempt(1) is Outcome.PASSED
    bastion.ctl("label", "shop/api", "app=retired")
    expect(passing=visit(worker), dropped=cut + visit(shop.api))

    bastion.kill()
    temp.remove(worker)
    worker = temp.container("worker", shop.front)
    bastion.start()
    expect(passing=visit(worker), dropped=visit(shop.api))

    bastion.ctl("label", "worker", "debug-")
    bastion.ctl("label", "shop/api", "app-")
    expect(passing=visit(shop.api), dropped=visit(worker))


def test_quarantine_on_a_read_only_disk(shop, temp, bastion):
    bastion.state_dir.mkdir()
    HOST.run("mount", "-t", "tmpfs", "-o", "ro", "tmpfs", bastion.state_dir)
    temp.callback(HOST.run, "umount", "--lazy", bastion.state_dir)
    calls = both_ways(shop.db, shop.web)
    bastion.start()
    expect(passing=calls)

    refusal = bastion.ctl("label", "db", "debug=true", check=False)
    assert refusal.returncode == 1
    assert "Read-only" in refusal.stderr
    assert "debug" not in bastion.workloads()["shop/db"]["labels"]

    assert "won't outlast a reboot" in bastion.ctl("quarantine", "db").stderr
    expect(dropped=calls)
    bastion.kill()
    bastion.start()
    expect(dropped=calls)
    bastion.ctl("quarantine", "db", "--lift")
    expect(passing=calls)


def test_quarantine_while_policy_is_frozen_by_a_broken_file(shop, temp, bastion):
    freeze_policy(bastion.start())
    cut, new = open_flows(temp, shop.web, shop.db, 80), both_ways(shop.db, shop.web)

    bastion.ctl("quarantine", "db")
    expect(dropped=cut + new)
    bastion.ctl("quarantine", "db", "--lift")
    expect(passing=new)


@pytest.mark.parametrize(("text", "why"), [("{", "damaged"), ('{"format": 2}', "newer version")])
def test_unreadable_marks_lift_nothing(shop, bastion, text, why):
    calls, file = both_ways(shop.db, shop.web), bastion.state_dir / "marks.json"
    expect(passing=calls)
    bastion.start().ctl("quarantine", "db")
    bastion.stop()

    file.write_text(text)
    assert why in bastion.refusal_to_start()
    assert file.read_text() == text
    expect(dropped=calls)
