"""The ways of connecting two containers that are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from . import filters
from .pair import Pair


@dataclass(frozen=True)
class Side:
    description: str
    prepare: Callable[[Pair], None] | None = None
    loopback: bool = False


# `bastion-1`, from the build that --against names.
OTHER_BUILD = "bastion-other"

SIDES = {
    "loopback": Side("one network namespace: the floor", loopback=True),
    "bridge-nf-off": Side(
        "Docker's bridge, bridge-nf-call-iptables off", partial(filters.bridge, netfilter=False)
    ),
    "bridge": Side(
        "Docker's bridge, bridge-nf-call-iptables on", partial(filters.bridge, netfilter=True)
    ),
    "iptables-500": Side(
        "500 rules in DOCKER-USER", partial(filters.iptables, rules=500, stateful=False)
    ),
    "iptables-500-ct": Side(
        "the same, after a rule that passes established connections",
        partial(filters.iptables, rules=500, stateful=True),
    ),
    "bastion-1": Side("Bastion with 1 rule", partial(filters.bastion, rules=1)),
    "bastion-500": Side("Bastion with 500 rules", partial(filters.bastion, rules=500)),
    "bastion-10000": Side("Bastion with 10,000 rules", partial(filters.bastion, rules=10_000)),
    "bastion-tiers": Side(
        "Bastion with 500 rules that deny and accept", partial(filters.bastion_tiers, rules=500)
    ),
    "bastion-xdp": Side(
        "Bastion with 1 rule and --datapath xdp", partial(filters.bastion, rules=1, datapath="xdp")
    ),
}
