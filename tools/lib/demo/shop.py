"""The scene: an nginx and a redis for users, and another pair for guests, on one network."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lab import Container, Engine, Outside, attacks, image, wait_until
from lab.engine import installed_version
from lab.timing import STARTUP

from .clients import REDIS_PORT

HERE = Path(__file__).parent
POLICY = HERE / "policy.yaml"

NGINX_FILES = {
    "etc/nginx/nginx.conf": (HERE / "nginx.conf").read_bytes(),
    # nginx looks up its default user, even when it starts no worker.
    "etc/passwd": b"nobody:x:65534:65534::/:\n",
    "etc/group": b"nogroup:x:65534:\n",
}


@dataclass(frozen=True)
class Site:
    name: str
    nginx: Container
    redis: Container
    published_port: int


class Shop:
    def __init__(self) -> None:
        self.visitor = Outside()
        self.engine = Engine(installed_version()).start()
        self.engine.add_image("nginx", image.of_program("nginx", NGINX_FILES))
        self.engine.add_image("redis", image.of_program("redis-server"))
        self.network = self.engine.network("shop", ipv6=False)
        self.users = self._open("users", 8080)
        self.guests = self._open("guests", 8081)
        self.sites = (self.users, self.guests)
        self.containers = [each for site in self.sites for each in (site.nginx, site.redis)]
        self.attacker = self.guests.nginx

    def _open(self, name: str, published_port: int) -> Site:
        def start(app: str, port: int, command: list[str], publish: dict[int, int]) -> Container:
            container = self.engine.run(
                f"{name}-{app}",
                self.network,
                image=app,
                labels={"bastion.namespace": name, "app": app},
                command=command,
                publish=publish,
            )
            listening = partial(attacks.reach, container, "127.0.0.1", port)
            wait_until(listening, f"{container} to listen", STARTUP)
            return container

        nginx = start("nginx", 80, ["/bin/nginx"], {published_port: 80})
        redis_flags = ["--protected-mode", "no", "--save", ""]
        redis = start("redis", REDIS_PORT, ["/bin/redis-server", *redis_flags], {})
        return Site(name, nginx, redis, published_port)
