"""Which workload a container is, as it is made, joined, moved and renamed."""

import json

import pytest

from lab import HOST, VERSIONS, Container, expect, traffic, wait_until
from lab.policies import allow, network_policy, pods, ports


@pytest.mark.quick
def test_default_bridge_and_namespace(temp, bastion):
    one, two = (temp.container(name, "bridge", labels={}) for name in ("one", "two"))
    expect(passing=traffic(one, two, 80, 81))

    subject = {"matchLabels": {"bastion.name": "two"}}
    rule = allow(ports=ports(80))
    bastion.start().apply(network_policy(subject, namespace="default", ingress=[rule]))
    expect(passing=traffic(one, two, 80), dropped=traffic(one, two, 81))


def test_compose_project(engine, temp, tmp_path, bastion):
    service = {"image": "box", "command": "sleep 1000000", "stop_signal": "SIGKILL"}
    services = {name: service | {"container_name": f"blog-{name}"} for name in ("app", "store")}
    file = tmp_path / "compose.yaml"
    file.write_text(json.dumps({"version": "3", "services": services}))
    compose = ["docker-compose", f"--host=unix://{engine.socket}", "-p", "blog", "-f", file]
    temp.callback(HOST.run, *compose, "down")
    HOST.run(*compose, "up", "--detach")
    app, store = (Container(engine.api, f"blog-{name}") for name in services)
    stranger = temp.container("stranger", "blog_default")
    temp.echo(store, 80)
    expect(passing=traffic(app, store, 80) + traffic(stranger, store, 80))

    key = "com.docker.compose.service"
    rule = allow(pods(**{key: "app"}))
    policy = network_policy({"matchLabels": {key: "store"}}, namespace="blog", ingress=[rule])
    bastion.start().apply(policy)
    expect(passing=traffic(app, store, 80), dropped=traffic(stranger, store, 80))


@pytest.mark.quick
def test_new_container_on_a_new_network(temp, daemon):
    daemon.apply(network_policy("two", ingress=[allow(pods(app="one"), ports=ports(80))]))
    annex = temp.network("annex")
    one, two = temp.container("one", annex), temp.container("two", annex)
    daemon.wait()
    refused = traffic(one, two, 81) + traffic(one, annex.gateway, 22)
    expect(passing=traffic(one, two, 80) + traffic(two, one, 81), dropped=refused)

    temp.remove(two)
    wait_until(lambda: "shop/two" not in daemon.workloads(), "the workload to go")


def test_connect_and_disconnect(shop, temp, daemon):
    both = temp.container("both", shop.front)
    both.connect(shop.office)
    daemon.wait()

    def visits(port):
        second = both.addresses_on(shop.office)
        return traffic(shop.api, both, port) + traffic(shop.clerk, second, port)

    expect(passing=visits(80) + visits(81))
    daemon.apply(
        network_policy("both", ingress=[allow(ports=ports(80))]),
        network_policy("clerk", ingress=[allow(pods(app="both"))]),
    )
    expect(passing=visits(80) + traffic(both, shop.clerk, 80), dropped=visits(81))

    def listed():
        return set(daemon.workloads()["shop/both"]["addresses"])

    assert listed() >= {*both.addresses.values(), *both.addresses_on(shop.office).values()}
    left = set(both.addresses_on(shop.office).values())
    both.disconnect(shop.office)
    wait_until(lambda: not listed() & left, "the addresses to go")
    expect(passing=traffic(shop.api, both, 80), dropped=traffic(shop.api, both, 81))

    both.connect(shop.office)
    daemon.wait()
    shop.clerk.forget_neighbours()
    expect(passing=visits(80), dropped=visits(81))


def test_shared_network_namespace(shop, temp, daemon):
    sidecar = temp.container("sidecar", "container:web", serve=())
    daemon.wait()
    to_80, to_81 = traffic(sidecar, shop.db, 80), traffic(sidecar, shop.db, 81)
    expect(passing=to_80 + to_81)
    assert "shop/sidecar" not in daemon.workloads()

    rules = [allow(pods(app="web"), ports=ports(80)), allow(pods(app="sidecar"), ports=ports(81))]
    daemon.apply(network_policy("db", ingress=rules))
    expect(passing=to_80, dropped=to_81)

    daemon.apply(network_policy("sidecar", egress=[]))
    expect(passing=to_80)
    assert "sidecar" in str(daemon.query("status")["problems"])


def test_rename(shop, temp, daemon):
    draft = temp.container("draft", shop.front)
    daemon.wait()
    visit = traffic(shop.api, draft, 80)
    daemon.apply(network_policy({"matchLabels": {"bastion.name": "final"}}, ingress=[]))
    expect(passing=visit)

    draft.rename("final")
    wait_until(lambda: "shop/final" in daemon.workloads(), "the new name")
    daemon.wait()
    expect(dropped=visit)
    assert "shop/draft" not in daemon.workloads()


def test_restart(shop, temp, daemon):
    worker = temp.container("worker", shop.front)
    daemon.wait()
    expect(passing=traffic(shop.api, worker, 80, 81))
    daemon.apply(network_policy("worker", ingress=[allow(ports=ports(80))]))

    worker.restart()
    temp.echo(worker, 80, 81)
    daemon.wait()
    expect(passing=traffic(shop.api, worker, 80), dropped=traffic(shop.api, worker, 81))


def test_heir_to_an_address_inherits_no_rights(shop, temp, daemon):
    fixed = {version: shop.front.address(60, version) for version in VERSIONS}
    daemon.apply(network_policy("db", ingress=[allow(pods(app="job"))]))
    job = temp.container("job", shop.front, addresses=fixed)
    daemon.wait()
    expect(passing=traffic(job, shop.db, 80))

    job.stop()
    heir = temp.container("heir", shop.front, addresses=fixed)
    daemon.wait()
    expect(passing=traffic(heir, shop.web, 80), dropped=traffic(heir, shop.db, 80))
