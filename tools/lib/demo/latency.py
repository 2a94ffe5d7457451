"""Round-trip times from each nginx's namespace to its redis, without Bastion and with it."""

import os
import statistics
import time

from lab import Bastion

from .clients import Redis
from .shop import Shop, Site

ROUNDS = 5
PINGS = 2000


def _ping_times(site: Site) -> list[float]:
    """Both ends share a core, since waking another takes longer than the path itself."""
    cpus = os.sched_getaffinity(0)
    for pid in (0, site.redis.pid):
        os.sched_setaffinity(pid, {max(cpus)})
    times = []
    with Redis(site.nginx, site.redis) as redis:
        for _ in range(PINGS):
            start = time.perf_counter()
            redis.ask("PING")
            times.append(time.perf_counter() - start)
    os.sched_setaffinity(0, cpus)
    return times


def compare(shop: Shop, bastion: Bastion) -> dict[str, list[float]]:
    """Each site's medians. Bastion is lifted and restored in turn, so that drift hits both."""
    times: dict[str, tuple[list[float], list[float]]] = {site.name: ([], []) for site in shop.sites}
    for _ in range(ROUNDS):
        for protected in (False, True):
            if protected:
                bastion.start()
            else:
                bastion.cleanup()
            for site in shop.sites:
                times[site.name][protected].extend(_ping_times(site))
    return {name: [statistics.median(each) for each in both] for name, both in times.items()}
