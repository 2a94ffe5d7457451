"""What tests share because it is slow to make: the engine, a shop on it, and a running daemon."""

from contextlib import ExitStack
from typing import Any

from lab import HOST, Bastion, Connection, Container, Echo, Engine, Network, Node
from lab.outside import address_commands
from lab.system import Argument

# Every container of the shop, and the outside machine, echoes on these.
PORTS = (80, 81, 82, 6379)
HOST_PORTS = (22, 5432, 5433, 5434)


class Temporary(ExitStack):
    """Makes things on the engine and the host, and undoes them in reverse on exit."""

    def __init__(self, engine: Engine):
        super().__init__()
        self.engine = engine
        self._containers: list[Container] = []

    def network(self, name: str, **options: Any) -> Network:
        network = self.engine.network(name, **options)
        self.callback(network.remove)
        return network

    def lan(self, name: str, router: Node, driver: str) -> Network:
        """A macvlan or ipvlan network on a cable of its own, with the router as its gateway."""
        cable = f"link add {name} up type veth peer name {name} netns {router.name}"
        HOST.configure(cable)
        self.callback(HOST.configure, f"link delete {name}")
        network = self.network(name, driver=driver, options={"parent": name})
        router.configure(*address_commands(name, network.gateways))
        for key in ("net.ipv4.conf.all.forwarding", "net.ipv6.conf.all.forwarding"):
            self.callback(router.sysctl, key, router.sysctl(key, 1))
        return network

    def swarm(self) -> None:
        """Makes the engine a swarm of one node."""
        request = {"ListenAddr": HOST.ip(4), "AdvertiseAddr": HOST.ip(4)}
        api = self.engine.api
        api.call("POST", "/swarm/init", request)
        self.callback(api.call, "DELETE", "/networks/docker_gwbridge")
        self.callback(api.call, "POST", "/swarm/leave", force=1)

    def container(
        self,
        name: str,
        network: Network | str,
        *,
        serve: tuple[int, ...] = (80, 81),
        labels: dict[str, str] | None = None,
        **options: Any,
    ) -> Container:
        """By default it is `shop/NAME`, with the label `app=NAME`."""
        labels = {"bastion.namespace": "shop", "app": name} if labels is None else labels
        container = self.engine.create(name, network, labels=labels, **options)
        self._containers.append(container)
        self.callback(self.remove, container)
        container.start()
        if serve:
            self.echo(container, *serve)
        return container

    def remove(self, container: Container) -> None:
        if container in self._containers:
            self._containers.remove(container)
            container.remove()

    def echo(self, node: Node, *ports: int) -> None:
        self.enter_context(Echo(node, *ports))

    def connection(self, source: Node, address: str, port: int, kind: int) -> Connection:
        return self.enter_context(Connection(source, address, port, kind))

    def firewall(self, version: int, chain: str, *rule: Argument) -> None:
        """Puts a rule first in one of the host's filter chains."""
        tool = "iptables" if version == 4 else "ip6tables"
        HOST.run(tool, "--insert", chain, *rule)
        self.callback(HOST.run, tool, "--delete", chain, *rule)

    def bridge_netfilter(self, on: bool) -> None:
        for tool in ("iptables", "ip6tables"):
            key = f"net.bridge.bridge-nf-call-{tool}"
            self.callback(HOST.sysctl, key, HOST.sysctl(key, int(on)))


class Shop:
    """web, api, db and guest share the network `front`. clerk is alone on `office`.

    All are in the namespace `shop`, but for guest, which is in `guests` and poses as an api.
    db publishes its ports 80 and 81 as 8080 and 8081.
    """

    def __init__(self, made: Temporary):
        def container(
            name: str, network: Network, labels: dict[str, str], **more: Any
        ) -> Container:
            labels = {"bastion.namespace": "shop", "app": name, **labels}
            return made.container(name, network, serve=PORTS, labels=labels, **more)

        self.front = made.network("front")
        self.office = made.network("office")
        named_ports = {"bastion.port.redis": "6379", "bastion.port.stats": "81/udp"}
        self.web = container("web", self.front, {"tier": "front"})
        self.api = container("api", self.front, {"tier": "back"})
        self.db = container(
            "db", self.front, {"tier": "back", **named_ports}, publish={8080: 80, 8081: 81}
        )
        self.guest = container("guest", self.front, {"bastion.namespace": "guests", "app": "api"})
        self.clerk = container("clerk", self.office, {})
        self.containers = [self.web, self.api, self.db, self.guest, self.clerk]


class Stage:
    """Keeps each shared thing until a test needs it gone or different."""

    def __init__(self, version: str):
        self.engine = Engine(version)
        self._made = Temporary(self.engine)
        self._shop: Shop | None = None
        self._daemon: Bastion | None = None

    def engine_with(self, flags: tuple[str, ...]) -> Engine:
        if not self.engine.running or self.engine.flags != flags:
            self.drop_daemon()
            self.drop_shop()
            self.engine.restart(*flags)
        return self.engine

    def shop(self) -> Shop:
        self._shop = self._shop or Shop(self._made)
        for node in (HOST, *self._shop.containers):
            node.forget_neighbours()
        # Forged MACs leave the bridge with wrong ideas of who is where.
        HOST.configure(f"link set {self._shop.front.bridge} type bridge fdb_flush")
        return self._shop

    def drop_shop(self) -> None:
        self._shop = None
        self._made.close()

    def daemon(self) -> Bastion:
        if not self._daemon or not self._daemon.running:
            self.drop_daemon()
            self._daemon = Bastion()
            self._daemon.start()
        return self._daemon

    def drop_daemon(self) -> None:
        daemon, self._daemon = self._daemon, None
        if daemon:
            retire(daemon)

    def close(self) -> None:
        with ExitStack() as steps:
            for step in (self.engine.stop, self.drop_shop, self.drop_daemon):
                steps.callback(step)


def retire(bastion: Bastion) -> None:
    """Cleans up after an installation, and fails if its daemon crashed or can't exit cleanly."""
    if not bastion.log.exists():
        return
    crashed = bastion.service is not None and not bastion.running
    try:
        status = bastion.stop()
    finally:
        bastion.cleanup()
    if crashed or status != 0:
        raise AssertionError(f"bastiond exited with {status}:\n{bastion.log.read_text()[-4000:]}")
