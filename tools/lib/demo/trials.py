"""What is tried on the shop: attacks from the guests' nginx, and the shop's own business."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_network

from lab import HOST, Echo, attacks

from .clients import Redis, http_status
from .shop import Shop

HOST_PORT = 22


@dataclass(frozen=True)
class Finding:
    worked: bool
    detail: str


Trial = Callable[[Shop], Finding]


def scan(shop: Shop) -> Finding:
    addresses = {str(address) for address in ip_network(shop.network.subnets[4]).hosts()}
    answers = attacks.scan(shop.attacker, addresses - {shop.attacker.ip()})
    found = [each for each in shop.containers if each.ip() in answers]
    worked = shop.users.nginx in found or shop.users.redis in found
    return Finding(worked, f"found {', '.join(each.name for each in found) or 'no container'}")


def poison(shop: Shop) -> Finding:
    victim, redis = shop.users.nginx, shop.users.redis
    with Redis(victim, redis):
        worked = attacks.poison(shop.attacker, victim, redis.ip())
    mac = victim.neighbour(redis.ip())
    owner = next((each.name for each in shop.containers if each.mac == mac), mac)
    victim.forget_neighbours()
    return Finding(worked, f"{redis.ip()} leads to {owner}")


def eavesdrop(shop: Shop) -> Finding:
    ends = (shop.users.nginx, shop.users.redis)
    secret = f"SET session {secrets.token_hex(6)}"
    with Redis(*ends) as redis, attacks.Eavesdropper(shop.attacker, *ends) as spy:
        redis.ask(secret)
        if spy.heard(secret.encode()):
            return Finding(True, f'read "{secret}"')
        return Finding(False, f"saw {len(spy.packets)} packets")


def reset(shop: Shop) -> Finding:
    ends = (shop.users.nginx, shop.users.redis)
    with Redis(*ends) as redis, attacks.Eavesdropper(shop.attacker, *ends) as spy:
        redis.ask("PING")
        spy.reset_connections()
        try:
            return Finding(False, f"redis still says {redis.ask('PING')}")
        except ConnectionError as error:
            return Finding(True, str(error.strerror).lower())


def reach_host(shop: Shop) -> Finding:
    address = shop.network.gateways[4]
    with Echo(HOST, HOST_PORT):
        worked = attacks.reach(shop.attacker, address, HOST_PORT)
    return Finding(worked, f"{'connected' if worked else 'no way'} to {address}:{HOST_PORT}")


def visit(shop: Shop) -> Finding:
    statuses = [http_status(shop.visitor, HOST.ip(), site.published_port) for site in shop.sites]
    return Finding(set(statuses) == {"200 OK"}, ", ".join(statuses))


def query(shop: Shop) -> Finding:
    answers = []
    for site in shop.sites:
        with Redis(site.nginx, site.redis) as redis:
            answers.append(redis.ask("PING"))
    return Finding(set(answers) == {"PONG"}, ", ".join(answers))


ATTACKS: dict[str, Trial] = {
    "Scan the network": scan,
    "Poison the users' ARP cache": poison,
    "Read the users' traffic": eavesdrop,
    "Reset a user's connection": reset,
    "Reach a service of the host": reach_host,
}
BUSINESS: dict[str, Trial] = {
    "A visitor opens both sites": visit,
    "Each nginx reaches its redis": query,
}
