"""The engine starts late, restarts, or changes while the daemon is not looking."""

from lab import expect, traffic, wait_until
from lab.policies import allow, network_policy, ports

ONLY_80 = network_policy("two", ingress=[allow(ports=ports(80))])


def expect_only_80(one, two):
    expect(passing=traffic(one, two, 80), dropped=traffic(one, two, 81))


def test_engine_starts_late(bare_engine, temp, bastion):
    bare_engine.stop()
    bastion.start(wait=False)
    status = bastion.query("status")
    assert not status["ready"]
    assert status["problems"]

    bare_engine.start()
    one, two = temp.container("one", "bridge"), temp.container("two", "bridge")
    bastion.wait()
    expect(passing=traffic(one, two, 80, 81))
    bastion.apply(ONLY_80)
    expect_only_80(one, two)


def test_engine_restarts(bare_engine, temp, bastion):
    network = temp.network("front")
    always = {"Name": "always"}
    one, two = (temp.container(name, network, RestartPolicy=always) for name in ("one", "two"))
    expect(passing=traffic(one, two, 80, 81))
    bastion.start().apply(ONLY_80)

    bare_engine.restart()

    def back():
        one.refresh()
        two.refresh()
        return one.pid and two.pid

    wait_until(back, "the containers to restart")
    temp.echo(two, 80, 81)
    bastion.wait()
    expect_only_80(one, two)

    # Events flow again, too.
    three = temp.container("three", network)
    bastion.wait()
    expect_only_80(three, two)


def test_containers_change_while_the_daemon_is_down(shop, temp, bastion):
    gone = temp.container("gone", shop.front)
    expect(passing=traffic(shop.api, gone, 80, 81))
    bastion.start().apply(ONLY_80)
    bastion.stop()

    temp.remove(gone)
    two = temp.container("two", shop.front)
    bastion.start()
    expect_only_80(shop.api, two)
    assert "shop/gone" not in bastion.workloads()
