"""Hosts to draw, and a way to have the real bastionctl draw them."""

import json
import os
import random
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lab.policies import allow, blocks, namespace, network_policy, pods

BUILD = Path(os.environ.get("BASTION_BUILD", "build")).resolve()

HOSTILE_NAMES = [
    "</script><script>alert(1)<",
    "<img src=//x onerror=alert(2)>",
    "<!--<script>",
    'a"]; x -> y [label="',
    "back\\N\\",
    "&lt;b&gt; #60; `**b**`",
    "%%{init: {}}%% direction TB",
    "@SCRIPT@ @DATA@",
    "__proto__",
    "日本語 🙂",
]
# As each is given, and as it must be shown.
UNPRINTABLE_NAMES = {
    "two\nlines\x1b[2J": r"two\x0alines\x1b[2J",
    "bad\udcff\udcc0": r"bad\xff\xc0",
}
HOSTILE_NAMESPACE = '"}<b>end'
HOSTILE_FILE = '<i>"&amp;.yaml'


@dataclass
class Scene:
    words: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    workloads: int = 0

    def run(self, space, name, **labels):
        self.workloads += 1
        self.words += [
            "workload",
            space,
            name,
            f"10.0.{self.workloads // 250}.{self.workloads % 250}",
        ]
        for label in labels.items():
            self.words += ["label", *label]

    def see(self, client, server, port, connections=1):
        self.words += ["flow", client, server, port, connections]

    def admit(self, file, title, *rules):
        """A policy for one workload's ingress. Each rule is a peer, or None, and its ports."""
        space, name = title.split("/")
        ingress = [
            allow(*([peer] if peer else []), ports=[{"port": port} for port in ports])
            for peer, *ports in rules
        ]
        policy = network_policy(name, ingress=ingress, namespace=space)
        self.files.setdefault(file, []).append(policy)

    @contextmanager
    def serving(self, folder):
        """Gives a function that runs bastionctl, and returns its output."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([BUILD / "scene_daemon"], **pipes) as daemon:
            try:
                daemon.stdin.write(b"".join(os.fsencode(f"{word}\0") for word in self.words))
                daemon.stdin.close()
                run_dir = daemon.stdout.readline().decode().strip()

                def ctl(*words):
                    command = [BUILD / "bastionctl", "--run-dir", run_dir, *words]
                    return subprocess.check_output(command, cwd=folder, timeout=60).decode()

                for name, policies in self.files.items():
                    documents = (json.dumps(policy, indent=1) for policy in policies)
                    (folder / name).write_text("---\n" + "\n---\n".join(documents))
                    ctl("apply", "-f", name)
                yield ctl
            finally:
                daemon.terminate()


def peer(title):
    space, name = title.split("/")
    return namespace(space) | pods(app=name)


def shop():
    """Twelve services, whose policy has fallen a little behind."""
    scene = Scene()
    for name in ("gateway", "web", "catalog", "cart", "checkout", "payments", "mailer"):
        scene.run("shop", name, team="storefront")
    for name in ("postgres", "redis", "rabbitmq"):
        scene.run("data", name, team="platform")
    for name in ("grafana", "prometheus"):
        scene.run("monitoring", name, team="platform")
    for client in range(1, 41):
        scene.see(f"198.51.100.{client}", "shop/gateway", 443, 50 - client)
    scene.admit("shop.yaml", "shop/gateway", (None, 443))
    # Of each server: its port, the clients that it has, and those that policy admits.
    for server, port, clients, admitted in [
        ("shop/web", 8080, "shop/gateway", "shop/gateway"),
        ("shop/catalog", 8080, "shop/web", "shop/web"),
        ("shop/cart", 8080, "shop/web", "shop/web"),
        ("shop/checkout", 8080, "shop/web", "shop/web"),
        ("shop/payments", 8443, "shop/checkout", "shop/checkout shop/cart"),
        ("shop/mailer", 8025, "shop/checkout", "shop/checkout"),
        ("data/redis", 6379, "shop/cart shop/catalog", "shop/cart"),
        (
            "data/postgres",
            5432,
            "shop/catalog shop/payments",
            "shop/catalog shop/payments shop/web",
        ),
        ("data/rabbitmq", 5672, "shop/mailer shop/payments", "shop/mailer"),
        ("monitoring/prometheus", 9090, "monitoring/grafana", "monitoring/grafana"),
    ]:
        for client in clients.split():
            scene.see(client, server, port, 214)
        rules = [(peer(client), port) for client in admitted.split()]
        if server == "shop/checkout":
            rules.append((peer("monitoring/prometheus"), 9100))
            scene.see("monitoring/prometheus", server, 9100, 960)
        scene.admit(f"{server.split('/')[0]}.yaml", server, *rules)
    scene.see("shop/payments", "203.0.113.10", 443, 87)
    return scene


def estate(namespaces):
    """200 workloads. Most call a few later ones of their namespace, and some call far away."""
    scene, dice = Scene(), random.Random(1)
    roles = ("api", "worker", "cache", "search-index", "db", "auth", "reports")
    size = 200 // namespaces
    titles = [f"team-{n // size:02}/{roles[n % len(roles)]}-{n}" for n in range(200)]
    for title in titles:
        scene.run(*title.split("/"))
    for n, server in enumerate(titles):
        earlier = titles[n - n % size : n][-30:]
        clients = dice.sample(earlier, min(len(earlier), dice.choice((1, 1, 2))))
        if dice.random() < 0.15:
            clients.append(dice.choice(titles))
        for client in clients:
            scene.see(client, server, 8000 + n % 7)
        admitted = [client for client in clients if dice.random() > 0.05]
        if earlier and dice.random() < 0.08:
            admitted.append(dice.choice(earlier))
        scene.admit("all.yaml", server, *((peer(client), 8000 + n % 7) for client in admitted))
    return scene


def hostile():
    scene = Scene()
    scene.run("shop", "db")
    for name in [*HOSTILE_NAMES, *UNPRINTABLE_NAMES]:
        scene.run(HOSTILE_NAMESPACE, name, **{name: name})
        if "/" not in name:
            scene.see(f"{HOSTILE_NAMESPACE}/{name}", "shop/db", 5432)
    scene.run("long", "&" * 20000)
    scene.admit(HOSTILE_FILE, "shop/db", (blocks({4: "192.0.2.0/24"})[0], 22))
    return scene


def tangle():
    """Every pair of 40 workloads, which is more edges than the page draws at once."""
    scene = Scene()
    for n in range(40):
        scene.run("mesh", f"node-{n}")
    for n in range(40 * 40):
        scene.see(f"mesh/node-{n // 40}", f"mesh/node-{n % 40}", 7000)
    scene.admit("mesh.yaml", "mesh/node-0", (peer("mesh/node-0"), 7000))
    return scene
