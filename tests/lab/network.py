"""A Docker network."""

from ipaddress import ip_network
from typing import Any

from .api import Api
from .node import HOST, Node


class Network:
    """`subnets` and `gateways` are by IP version; `bridge` is a bridge network's link."""

    def __init__(self, api: Api, name: str):
        self.api = api
        self.name = name
        details: dict[str, Any] = api.call("GET", f"/networks/{name}")
        self.driver: str = details["Driver"]
        self.bridge: str = details["Options"].get(
            "com.docker.network.bridge.name", f"br-{details['Id'][:12]}"
        )
        self.subnets: dict[int, str] = {}
        for pool in details["IPAM"]["Config"]:
            self.subnets[6 if ":" in pool["Subnet"] else 4] = pool["Subnet"]
        self.gateways = {version: self.address(1, version) for version in self.subnets}
        # The host, as this network's containers see it.
        self.gateway = Node(f"gateway of {name}", HOST.namespace, self.bridge)
        self.gateway.addresses = self.gateways

    def __repr__(self) -> str:
        return self.name

    def address(self, number: int, version: int = 4) -> str:
        """The subnet's address with this number. Docker hands out the low ones first."""
        return str(ip_network(self.subnets[version])[number])

    def remove(self) -> None:
        self.api.call("DELETE", f"/networks/{self.name}")
