"""The history of flows: each connection counts once, by name, and outlasts what made it."""

import json
import select
import socket
import subprocess
import time

import pytest

from lab import HOST, PATIENCE, expect, tcp, traffic, udp, wait_until
from lab.bastion import binary
from lab.policies import allow, network_policy, pods, ports

pytestmark = pytest.mark.usefixtures("unused_shop")

ONLY_API = network_policy("db", ingress=[allow(pods(app="api"), ports=ports(80))])


def rows(bastion, *words):
    """Leaves out the multicast with which the containers' kernels keep their links."""
    found = bastion.query("flows", *words)
    return {
        (row["from"], row["to"], f"{row['protocol']}/{row['port']}", row["verdict"]): row
        for row in found
        if row["protocol"] in ("TCP", "UDP")
    }


def counts(bastion, *words):
    return {
        name: (row["connections"], row["answered"]) for name, row in rows(bastion, *words).items()
    }


def both(source, address, port):
    return [tcp(source, address, port), udp(source, address, port)]


def one_by_one(probes):
    """The proxy's simultaneous clients can't be told apart."""
    for probe in probes:
        expect(passing=[probe])


def once_each(*names):
    return {
        (*ends, f"{kind}/{port}", "allow"): (1, 1)
        for *ends, port in names
        for kind in ("TCP", "UDP")
    }


@pytest.mark.quick
@pytest.mark.parametrize("datapath", ["tc", "xdp"])
def test_packets_on_the_shortcut(shop, temp, bastion, datapath):
    bastion.start("--datapath", datapath)
    flow = temp.connection(shop.api, shop.db.ip(4), 80, socket.SOCK_DGRAM)
    for _ in range(50):
        expect(passing=[flow.probe])
    (row,) = rows(bastion).values()
    assert (row["from"], row["to"], row["port"]) == ("shop/api", "shop/db", 80)
    assert (row["connections"], row["packets"], row["bytes"]) == (1, 100, 100 * (14 + 28 + 16))


def test_each_way_counts_once(shop, outside, bastion):
    bastion.start()
    gateway = shop.front.gateways[4]
    one_by_one(
        both(shop.api, shop.db.ip(6), 82)
        + both(shop.api, outside.ip(4), 81)
        + both(shop.web, gateway, 8080)
        + both(shop.clerk, shop.office.gateways[4], 8081)
        + both(outside, HOST.ip(4), 8080)
        + both(HOST, "127.0.0.1", 8081)
        + both(HOST, shop.web.ip(4), 80)
    )
    assert counts(bastion) == once_each(
        ("shop/api", "shop/db", 82),
        ("shop/api", outside.ip(4), 81),
        ("shop/web", "shop/db", 80),
        ("shop/clerk", "shop/db", 81),
        (outside.ip(4), "shop/db", 80),
        (gateway, "shop/db", 81),
        (gateway, "shop/web", 80),
    )


def test_host_network_counts_once(shop, outside, temp, bastion):
    bastion.start()
    one, two = (temp.container(name, "host", serve=()) for name in ("one", "two"))
    temp.echo(two, 7000)
    bastion.wait()
    one_by_one(
        both(one, outside.ip(4), 81)
        + both(one, shop.api.ip(4), 80)
        + both(one, "127.0.0.1", 8080)
        + both(one, HOST.ip(4), 7000)
        + both(shop.api, HOST.ip(4), 7000)
        + both(outside, HOST.ip(4), 7000)
    )
    assert counts(bastion) == once_each(
        ("shop/one", outside.ip(4), 81),
        ("shop/one", "shop/api", 80),
        ("shop/one", "shop/db", 80),
        ("shop/one", "shop/two", 7000),
        ("shop/api", "shop/two", 7000),
        (outside.ip(4), "shop/two", 7000),
    )


def test_older_connections_get_their_real_verdict(shop, temp, bastion):
    for client in (shop.api, shop.web):
        temp.connection(client, shop.db.ip(4), 80, socket.SOCK_STREAM)
    (bastion.policy_dir / "db.json").write_text(json.dumps(ONLY_API))
    bastion.start("--mode", "audit")
    assert counts(bastion) == {
        ("shop/api", "shop/db", "TCP/80", "allow"): (1, 1),
        ("shop/web", "shop/db", "TCP/80", "would-deny"): (1, 1),
    }


def test_history_outlasts_containers_and_the_daemon(shop, temp, bastion):
    bastion.start()
    labels = {"bastion.namespace": "shop", "com.docker.compose.service": "job"}
    for name in ("job-1", "job-2"):
        job = temp.container(name, shop.front, labels=labels, serve=())
        expect(passing=[tcp(job, shop.db.ip(4), 80)])
        temp.remove(job)
    jobs = {("shop/job", "shop/db", "TCP/80", "allow"): (2, 2)}
    assert counts(bastion) == jobs
    assert bastion.stop() == 0

    # The kernel goes on counting meanwhile.
    expect(passing=[tcp(shop.api, shop.db.ip(4), 81)])
    bastion.start()
    everything = jobs | {("shop/api", "shop/db", "TCP/81", "allow"): (1, 1)}
    assert counts(bastion) == everything

    file = bastion.state_dir / "flows.history"
    wait_until(lambda: b'"name":"api"' in file.read_bytes(), "a new flow to be stored")
    bastion.kill()
    bastion.start()
    assert counts(bastion) == everything

    bastion.stop()
    before = file.read_bytes()
    bastion.start("--history", "off")
    expect(passing=[tcp(shop.web, shop.db.ip(4), 81)])
    assert list(counts(bastion)) == [("shop/web", "shop/db", "TCP/81", "allow")]
    bastion.stop()
    assert file.read_bytes() == before


def test_counts_wait_for_a_slow_engine(shop, engine, bastion):
    bastion.start().stop()
    expect(passing=[tcp(shop.api, shop.db.ip(4), 81)])
    with engine.frozen():
        bastion.launch()
        wait_until(lambda: bastion.ctl("get", check=False).returncode == 0, "the daemon")
        time.sleep(1)
    bastion.wait()
    assert counts(bastion) == {("shop/api", "shop/db", "TCP/81", "allow"): (1, 1)}


def test_a_nameless_workload_is_not_taken_for_the_internet(shop, temp, bastion):
    bastion.start()
    job = temp.container("job", shop.front)
    bastion.wait()
    bastion.stop()
    expect(passing=[tcp(job, shop.db.ip(4), 81), tcp(shop.api, job.ip(4), 80)])
    temp.remove(job)
    for _ in ("from the kernel", "from the file"):
        bastion.start()
        assert "ipBlock" not in bastion.ctl("advise", "--generate").stdout
        review = bastion.query("advise")["review"]
        assert {("*", "shop/db", 81), ("shop/api", "*", 80)} <= {
            (row["from"], row["to"], row["port"]) for row in review
        }
        bastion.stop()


def test_open_connections_outlast_a_lost_history(shop, outside, temp, bastion):
    bastion.start()
    busy = temp.connection(shop.api, shop.db.ip(4), 80, socket.SOCK_STREAM)
    for _ in range(2):
        temp.connection(shop.web, outside.ip(4), 81, socket.SOCK_STREAM)
    pools = {
        ("shop/api", "shop/db", "TCP/80", "allow"): (1, 1),
        ("shop/web", outside.ip(4), "TCP/81", "allow"): (2, 2),
    }
    assert counts(bastion) == pools
    for forgets in (False, True):
        bastion.stop()
        if forgets:
            (bastion.state_dir / "flows.history").unlink()
        bastion.start()
        expect(passing=[busy.probe])
        assert counts(bastion) == pools


def scan(source, address, count):
    with source.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        for port in range(20000, 20000 + count):
            sock.sendto(b"scan", (address, port))


def test_a_scan_hides_nothing_and_floods_no_log(shop, bastion):
    bastion.start("--history", "64K").apply(ONLY_API)
    expect(passing=[tcp(shop.api, shop.db.ip(4), 80)], dropped=[tcp(shop.api, shop.db.ip(4), 81)])
    known = counts(bastion)
    for _ in range(10):
        scan(shop.api, shop.db.ip(4), 2000)
        scan(shop.api, shop.web.ip(4), 2000)
        bastion.query("flows")
    expect(passing=[tcp(shop.api, shop.web.ip(4), 80)])
    expect(dropped=[tcp(shop.web, shop.db.ip(4), 82)])

    found = bastion.query("flows")
    assert len(found) < 150
    assert sum(row["packets"] for row in found if row["from"] == "shop/api") >= 40000
    assert set(counts(bastion)) >= {*known, ("shop/api", "shop/web", "TCP/80", "allow")}
    log = [line for line in bastion.log.read_text().splitlines() if "deny: " in line]
    assert len(log) < 15
    assert "shop/api -> shop/db TCP/81, by policy" in log[0]
    assert "NetworkPolicy shop/db" in log[0]
    assert any("shop/web -> " in line for line in log)


def test_following(shop, bastion):
    bastion.start()
    expect(passing=[tcp(shop.web, shop.db.ip(4), 82)])
    command = [binary("bastionctl"), "--run-dir", bastion.run_dir, "--json", "flows", "db"]
    with subprocess.Popen([*command, "--follow"], stdout=subprocess.PIPE, bufsize=0) as follower:

        def await_port(port):
            while select.select([follower.stdout], [], [], PATIENCE)[0]:
                row = json.loads(follower.stdout.readline())
                assert row["to"] == "shop/db"
                if row["port"] == port:
                    return row["from"]
            return None

        try:
            assert await_port(82) == "shop/web"
            expect(passing=traffic(shop.api, shop.web, 80) + traffic(shop.api, shop.db, 81))
            assert await_port(81) == "shop/api"
        finally:
            follower.terminate()
