"""Images: their labels are not to be trusted, and building one uses the network."""

import time

import pytest

from lab import HOST, expect, servers, traffic
from lab.policies import allow, network_policy, pods
from lab.probes import token
from lab.timing import SLOWDOWN

CLAIMS = {
    "app": ("app=api", {"bastion.namespace": "shop"}),
    "namespace": ("bastion.namespace=shop", {"app": "api"}),
    "compose": (
        "com.docker.compose.project=shop com.docker.compose.service=api "
        "com.docker.compose.oneoff=False com.docker.compose.container-number=1 "
        "com.docker.compose.config-hash=0",
        {"app": "api"},
    ),
}


@pytest.mark.parametrize(("in_image", "own"), CLAIMS.values(), ids=CLAIMS)
def test_hostile_image_gains_nothing(engine, shop, temp, daemon, in_image, own):
    engine.build("hostile", f"FROM box\nLABEL {in_image}")
    impostor = temp.container("impostor", shop.front, image="hostile", labels=own)
    daemon.wait()
    expect(passing=traffic(impostor, shop.db, 80))

    daemon.apply(network_policy("db", ingress=[allow(pods(app="api"))]))
    expect(passing=traffic(shop.api, shop.db, 80), dropped=traffic(impostor, shop.db, 80))


def test_selecting_by_an_ignored_label_is_a_problem(engine, shop, temp, daemon):
    engine.build("labelled", "FROM box\nLABEL app=cache")
    temp.container("cache", shop.front, image="labelled", labels={"bastion.namespace": "shop"})
    daemon.wait()
    assert "app" not in daemon.workloads()["shop/cache"]["labels"]

    daemon.apply(network_policy("cache", ingress=[]))
    assert "cache" in str(daemon.query("status")["problems"])


def test_build_step_works_and_is_guarded(engine, outside, bastion):
    def build():
        """Whether a step reached the outside and the host, and how long the build took."""
        to_outside, to_host = token(), token()
        steps = [
            f"printf {to_outside.decode()} | timeout {5 * SLOWDOWN:.0f} nc {outside.ip(4)} 80",
            f"printf {to_host.decode()} | timeout {SLOWDOWN:.0f} nc {HOST.ip(4)} 22",
        ]
        began = time.monotonic()
        engine.build("built", f"FROM box\nRUN {'; '.join(steps)}; true")
        return (to_outside in servers.heard, to_host in servers.heard), time.monotonic() - began

    reached, usual = build()
    assert reached == (True, True)

    bastion.start()
    reached, took = build()
    assert reached == (True, False)
    # One second of this is the step's own wait for the host.
    assert took < usual + 4 * SLOWDOWN
    bastion.wait()
