"""Rootful Podman, through its Docker-compatible socket, with each of its network backends."""

from contextlib import ExitStack

import pytest

from lab import HOST, Echo, expect, tcp, traffic, wait_until
from lab.podman import BACKENDS, Podman, PodmanBastion
from lab.policies import allow, blocks, network_policy, pods, ports
from stage import retire


@pytest.fixture(scope="module", params=BACKENDS)
def service(request, outside):
    service = Podman(request.param).start()
    yield service
    service.close()


@pytest.fixture
def podman(service, stage):
    """Podman with the dual-stack network `front`, on a host where no other daemon runs."""
    stage.drop_daemon()
    service.network("front", "--ipv6")
    yield service
    service.clear()


@pytest.fixture
def guard(podman):
    bastion = PodmanBastion(podman)
    yield bastion
    retire(bastion)


@pytest.fixture
def run(podman):
    """Starts `shop/NAME`, with the label `app=NAME`, and lets it echo."""
    with ExitStack() as servers:

        def run(name, *flags, serve=(80, 81)):
            labels = {"bastion.namespace": "shop", "app": name}
            container = podman.run(name, *(flags or ["--network=front"]), labels=labels)
            servers.enter_context(Echo(container, *serve))
            return container

        yield run


def admit(subject, client, port=80):
    return network_policy(subject, ingress=[allow(pods(app=client), ports=ports(port))])


@pytest.mark.parametrize("network", ["front", "podman"])
def test_policy_holds_for_old_and_new_containers(run, guard, network):
    flag = f"--network={network}"
    db, web = run("db", flag), run("web", flag)
    expect(passing=traffic(web, db, 80))

    guard.start().apply(admit("db", "api"))
    api = run("api", flag)
    guard.wait()
    expect(passing=traffic(api, db, 80), dropped=traffic(api, db, 81) + traffic(web, db, 80))


def test_follows_connections_renames_and_removals(podman, run, guard):
    db, api = run("db"), run("api", "--network=podman")
    guard.start().apply(admit("db", "api"))
    podman.cli("network", "connect", "front", "api")
    podman.cli("rename", "api", "backend")
    guard.wait()
    expect(passing=traffic(api, db, 80), dropped=traffic(api, db, 81))
    assert set(guard.workloads()) == {"shop/db", "shop/backend"}

    podman.cli("rm", "--force", "--time=0", "backend")
    wait_until(lambda: set(guard.workloads()) == {"shop/db"}, "the workload to go")


def test_a_pod_is_one_workload_with_the_pods_labels(podman, run, guard):
    db = run("db")
    guard.start().apply(admit("db", "api"))
    # A cgroup for the pod needs controllers, which a hybrid host's v2 hierarchy lacks.
    podman.cli(
        *("pod", "create", "--name=pod", "--infra-name=api", "--share-parent=false"),
        *("--network=front", "--label=bastion.namespace=shop", "--label=app=api"),
    )
    member = podman.run("member", "--pod=pod")
    guard.wait()
    assert set(guard.workloads()) == {"shop/db", "shop/api"}
    expect(passing=traffic(member, db, 80), dropped=traffic(member, db, 81))


def test_published_ports(run, guard, outside, temp):
    # Docker, which runs beside it, has made the host drop what it forwards.
    temp.firewall(4, "FORWARD", "--in-interface", HOST.interface, "--jump", "ACCEPT")
    run("db", "--network=front", "--publish=9080:80", "--publish=9081:81")
    to_80, to_81 = [tcp(outside, HOST.ip(4), 9080)], [tcp(outside, HOST.ip(4), 9081)]
    expect(passing=to_80 + to_81)

    rule = allow(*blocks(outside.addresses), ports=ports(80))
    guard.start().apply(network_policy("db", ingress=[rule]))
    expect(passing=to_80, dropped=to_81)


@pytest.mark.parametrize("service", ["netavark"], indirect=True, scope="module")
def test_the_resolver_at_the_gateway_is_reached_but_no_other_service(podman, run, guard):
    db, api = run("db"), run("api")
    gateway = api.details["NetworkSettings"]["Networks"]["front"]["Gateway"]
    to_host = [tcp(api, gateway, 22)]
    expect(passing=to_host)

    guard.start()
    assert db.ip(4) in podman.cli("exec", "api", "nslookup", "-type=a", "db.dns.podman", gateway)
    expect(dropped=to_host)


def test_host_network(run, guard):
    db = run("db")
    guard.start().apply(admit("db", "nginx"))
    nginx = run("nginx", "--network=host", serve=())
    other = run("other", "--network=host", serve=())
    guard.wait()
    assert guard.workloads()["shop/nginx"]["state"] == "protected"
    expect(passing=traffic(nginx, db, 80), dropped=traffic(other, db, 80))


def test_macvlan(podman, run, guard):
    guard.start().apply(admit("db", "api"))
    podman.network("lan", "--driver=macvlan", "--opt=parent=uplink", "--subnet=10.209.0.0/24")
    db, api = run("db", "--network=lan"), run("api", "--network=lan")
    guard.wait()
    expect(passing=traffic(api, db, 80), dropped=traffic(api, db, 81))


def test_rights_stay_while_the_service_is_away(podman, run, guard):
    db, api = run("db"), run("api")
    guard.start().apply(admit("db", "api"))
    probes = {"passing": traffic(api, db, 80), "dropped": traffic(api, db, 81)}
    podman.stop()
    try:
        expect(**probes)
        guard.stop()
        guard.start(wait=False)
        expect(**probes)
    finally:
        podman.start()
    guard.wait()
    expect(**probes)
