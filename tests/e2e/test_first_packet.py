"""A container is closed from its first packet, and loses none that is allowed."""

import pytest

from lab.eager import FORBIDDEN_PORT, Eager, cpu_load
from lab.vigil import Sink
from rush import EAGER_POLICY, Rush


@pytest.fixture
def eager(engine):
    return Eager(engine)


def test_a_few_starts(shop, outside, temp, eager, bastion):
    rush = temp.enter_context(Rush(eager, shop.front, shop.db, outside))
    rush.expect_open()
    bastion.start().apply(EAGER_POLICY)
    rush.expect_enforced(3)


def test_many_starts_under_load(request, shop, outside, temp, eager, bastion):
    rush = temp.enter_context(Rush(eager, shop.front, shop.db, outside))
    rush.expect_open()
    bastion.start().apply(EAGER_POLICY)
    with cpu_load():
        rush.expect_enforced(request.config.getoption("starts"))


def test_first_container_of_a_new_network(outside, temp, eager, bastion):
    sink = temp.enter_context(Sink(outside, FORBIDDEN_PORT))

    def lost(name):
        return eager.run(temp.network(name, ipv6=False), [outside.ip(4)]).lost

    assert not lost("before")
    assert sink.take()
    bastion.start().apply(EAGER_POLICY)
    with cpu_load():
        assert [lost(f"annex-{number}") for number in range(3)] == [0, 0, 0]
    assert not sink.take()


def test_on_the_host_network(shop, outside, temp, eager, bastion):
    targets = [*outside.addresses.values(), *shop.db.addresses.values()]
    sinks = [temp.enter_context(Sink(node, FORBIDDEN_PORT)) for node in (outside, shop.db)]
    assert not eager.run("host", targets).lost
    assert all(sink.take() for sink in sinks)

    bastion.start().apply(EAGER_POLICY)
    with cpu_load():
        starts = [eager.run("host", targets) for _ in range(8)]
    assert not any(sink.take() for sink in sinks)
    assert all(start.connect_seconds is not None and not start.lost for start in starts), starts
