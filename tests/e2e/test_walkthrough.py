"""The journey of docs/assistant.md on its own stack: audit, generate, rehearse and enforce."""

import json
import socket
from itertools import permutations
from pathlib import Path

import pytest

from lab import HOST, PATIENCE, Container, expect, image, servers, tcp, udp, wait_until
from lab.background import repeating
from lab.dns import ANSWER, Resolver, outside_lookups
from lab.probes import connects

STORE = Path(__file__).parents[2] / "docs/store"
PAGES = ("/", "/api/catalog", "/api/pay")
USED = {
    ("edge", "web", 80),
    ("edge", "api", 80),
    ("api", "catalog", 80),
    ("api", "payments", 80),
    ("worker", "db", 6379),
    ("worker", "cache", 6379),
    ("replica", "db", 6379),
    ("reports", "replica", 6379),
}
SPARE_PORT = 9000
USERS = {"etc/passwd": b"nobody:x:65534:65534::/:\n", "etc/group": b"nogroup:x:65534:\n"}


class Bank(servers.Server):
    def __init__(self, node):
        super().__init__()
        listener = node.socket(socket.AF_INET, socket.SOCK_STREAM)
        listener.bind((ANSWER, 8000))
        listener.listen()
        self._handlers[listener] = self._answer
        self._thread.start()

    def _answer(self, listener):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\nok\n")


@pytest.fixture
def bank(outside, temp):
    """It stands in for example.com. The outside machine's own port 80 is an echo's."""
    outside.configure(f"address add {ANSWER} dev lo")
    temp.callback(outside.configure, f"address del {ANSWER} dev lo")
    rule = ("PREROUTING", "-d", ANSWER, "-p", "tcp", "--dport", 80, "-j", "DNAT", "--to", ":8000")
    outside.run("iptables", "-t", "nat", "-A", *rule)
    temp.callback(outside.run, "iptables", "-t", "nat", "-D", *rule)
    temp.enter_context(Resolver(outside))
    temp.enter_context(Bank(outside))


@pytest.fixture
def compose(engine, temp, bank):
    engine.add_image("nginx", image.of_program("nginx", USERS))
    tools = image.files_of("redis-cli") | image.files_of("sh") | image.files_of("sleep")
    engine.add_image("redis", image.of_program("redis-server", tools))
    command = ["docker-compose", f"--host=unix://{engine.socket}", "-f", STORE / "compose.yaml"]
    temp.callback(HOST.run, *command, "down", "--timeout", 0)
    return lambda *words: HOST.run(*command, *words)


def containers(engine):
    """Each running container of the stack, and its service."""
    return {
        Container(engine.api, row["Names"][0][1:]): row["Labels"]["com.docker.compose.service"]
        for row in engine.api.call("GET", "/containers/json")
        if row["Labels"].get("com.docker.compose.project") == "store"
    }


def visit(visitor):
    for page in PAGES:
        with visitor.socket(socket.AF_INET, socket.SOCK_STREAM) as sock:
            sock.settimeout(PATIENCE)
            sock.connect((HOST.ip(4), 8090))
            sock.sendall(f"GET {page} HTTP/1.0\r\n\r\n".encode())
            answer = sock.makefile("rb").read()
        assert answer.endswith(b"\r\n\r\nok\n"), (page, answer)


def await_orders(stack):
    """An order passes from worker through db and replica to reports."""
    reports = next(container for container, service in stack.items() if service == "reports")

    def latest():
        return max((int(word) for word in reports.logs().split() if word.isdigit()), default=0)

    earlier = latest()
    wait_until(lambda: latest() > earlier + 2, "new orders in the reports", 3 * PATIENCE)


def complaints(stack):
    words = ("error", "could not", "lost", "timed out", "timeout")
    return [
        f"{container}: {line}"
        for container in stack
        for line in container.logs().splitlines()
        if any(word in line.lower() for word in words)
    ]


def every_probe(stack, outside, temp):
    """Those for what the application uses, and those for all else that listens."""
    used, others = [], []
    for container in stack:
        temp.echo(container, SPARE_PORT)
        others.append(tcp(container, outside.ip(4), 81))
    for client, server in permutations(stack, 2):
        port = 80 if "nginx" in server.details["Config"]["Image"] else 6379
        is_used = (stack[client], stack[server], port) in USED
        if stack[server] not in ("worker", "reports"):
            (used if is_used else others).append(connects(client, server.ip(4), port))
        others += [probe(client, server.ip(4), SPARE_PORT) for probe in (tcp, udp)]
    return used, others


def test_from_no_policy_to_least_privilege(engine, outside, temp, compose, bastion):
    # The stack is older than Bastion, as is replica's one connection to db.
    compose("up", "--detach")
    stack = containers(engine)
    await_orders(stack)
    used, others = every_probe(stack, outside, temp)
    lookups = [outside_lookups(one)[0] for one, service in stack.items() if service != "payments"]
    expect(passing=used + others + lookups)
    earlier = complaints(stack)

    with repeating(lambda: visit(outside), 0.02):
        bastion.start("--mode", "audit")
        await_orders(stack)
        seen = {(row["from"], row["to"], row["port"]) for row in bastion.query("flows")}
        assert seen >= {(f"store/{one}", f"store/{other}", port) for one, other, port in USED}

        policy = bastion.ctl("advise", "--generate").stdout
        assert not any(container.ip(4) in policy for container in stack)
        rehearsal = bastion.ctl("--json", "apply", "--dry-run", "-f", "-", stdin=policy).stdout
        assert json.loads(rehearsal)["cuts"] == []

        bastion.apply(policy)
        bastion.stop()
        bastion.start("--mode", "strict")
        await_orders(stack)
        assert not bastion.query("flows", "--verdict", "deny")
        expect(passing=used, dropped=others, failing=lookups)
    assert complaints(stack) == earlier
    advice = bastion.query("advise")
    assert (advice["missing"], advice["excess"]) == ([], [])
    assert len(advice["legitimate"]) >= len(USED)

    # Nothing in the policy belongs to one run of the containers.
    compose("rm", "--stop", "--force")
    compose("up", "--detach", "--scale", "web=3")
    await_orders(containers(engine))
    visit(outside)
