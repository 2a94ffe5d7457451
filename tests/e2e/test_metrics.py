"""`bastionctl metrics`, and the listener of `bastiond --metrics`."""

import http.client
import json
import socket

import pytest

from lab import HOST, SILENCE, expect, traffic, wait_until
from lab.node import family_of
from lab.policies import allow, blocks, grant, network_policy, pods, ports

PORT = 9464
REFUSED = 'bastion_packets_total{verdict="deny",reason="policy"}'
ALLOWED = 'bastion_connections_total{verdict="allow",reason=""}'


def scrape(node, address, timeout=5):
    with node.socket(family_of(address), socket.SOCK_STREAM) as sock:
        sock.settimeout(timeout)
        sock.connect((address, PORT))
        client = http.client.HTTPConnection(address, PORT)
        client.sock = sock
        client.request("GET", "/metrics")
        answer = client.getresponse()
        assert answer.status == 200
        assert "version=0.0.4" in answer.headers["Content-Type"]
        return answer.read().decode()


def samples(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs)
    return {name: float(value) for name, value in pairs}


def wrong_fills(bastion):
    """The maps of policy whose fill differs from what the kernel lists."""
    figures = samples(bastion.ctl("metrics").stdout)
    wrong = []
    for name in ("peer_rules", "block_rules", "port_rules", "links", "claims"):
        [pin] = bastion.pin_dir.glob(f"*/{name}")
        entries = json.loads(HOST.run("bpftool", "--json", "map", "dump", "pinned", pin))
        if not entries or figures[f'bastion_map_entries{{map="{name}"}}'] != len(entries):
            wrong.append(name)
    return wrong


@pytest.mark.quick
def test_figures_follow_traffic_and_satisfy_promtool(shop, bastion):
    allowed, refused = traffic(shop.api, shop.db, 80), traffic(shop.web, shop.db, 80)
    expect(passing=allowed + refused)
    bastion.start("--metrics", f"127.0.0.1:{PORT}")
    bastion.apply(network_policy("db", ingress=[allow(pods(app="api")), allow(ports=ports(81))]))
    before = samples(scrape(HOST, "127.0.0.1"))
    assert before[REFUSED] == 0
    expect(passing=allowed, dropped=refused)
    bastion.ctl("quarantine", "clerk")

    for text in (bastion.ctl("metrics").stdout, scrape(HOST, "127.0.0.1")):
        HOST.run("promtool", "check", "metrics", stdin=text)
        now = samples(text)
        assert now[REFUSED] >= len(refused)
        assert now[ALLOWED] - before[ALLOWED] == len(allowed)
        assert 0 < now['bastion_map_entries{map="flows"}'] < 100
        assert now['bastion_map_capacity{map="flows"}'] == 262144
        assert now['bastion_workloads{state="protected"}'] == len(shop.containers)
        assert now['bastion_objects{kind="NetworkPolicy"}'] == 1
        assert now["bastion_quarantined_workloads"] == now["bastion_ready"] == 1
        assert now["bastion_history_size_bytes"] > before["bastion_history_size_bytes"]
        count = "bastion_reconcile_duration_seconds_count"
        assert now[count] > before[count]


def test_map_fill_is_the_kernels(shop, outside, bastion):
    def policy(*numbers):
        peers = [pods(tier="back"), *blocks(outside.addresses)]
        return network_policy("db", ingress=[allow(*peers, ports=ports(*numbers))])

    bastion.start().apply(policy(80, 443, 8443))
    wait_until(lambda: not wrong_fills(bastion), "the fill after a first policy")
    bastion.apply(policy(80))
    bastion.kill()
    bastion.start()
    wait_until(lambda: not wrong_fills(bastion), "the fill after a restart")


def test_listener_is_behind_the_host_guard(shop, outside, bastion):
    addresses = [*HOST.addresses.values(), *shop.front.gateway.addresses.values()]
    bastion.start("--metrics", f":{PORT}").apply(
        grant("api", hostPorts=[{"protocol": "TCP", "port": PORT}])
    )
    for address in HOST.addresses.values():
        assert "bastion_ready 1" in scrape(outside, address)
    for address in addresses:
        assert "bastion_ready 1" in scrape(shop.api, address)
        with pytest.raises(TimeoutError):
            scrape(shop.web, address, SILENCE)
    assert bastion.denied("shop/web", port=PORT, reason="host")


def test_taken_port_stops_no_enforcement(shop, bastion):
    visit = traffic(shop.web, shop.db, 80)
    expect(passing=visit)
    assert "--metrics" in bastion.refusal_to_start("--metrics", str(PORT))

    with socket.create_server(("::1", PORT), family=socket.AF_INET6):
        bastion.start("--metrics", f"[::1]:{PORT}", wait=False)
        bastion.apply(network_policy("db", ingress=[]))
        expect(dropped=visit)
        [problem] = bastion.query("status")["problems"]
        assert f"--metrics [::1]:{PORT}: Address already in use" in problem
        assert problem in bastion.log.read_text()
    bastion.wait()
    assert "bastion_ready 1" in scrape(HOST, "::1")
