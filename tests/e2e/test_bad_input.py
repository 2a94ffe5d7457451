"""Bad input gets a quick message that names the cause, and changes nothing."""

import contextlib
import random
import socket
import subprocess
import time

import pytest

from lab import PATIENCE, expect, traffic
from lab.bastion import binary, manifest
from lab.policies import allow, network_policy, pods

IN_FORCE = network_policy("db", ingress=[allow(pods(app="api"))])

# If any part of it were applied, everyone could reach db.
OPEN_DB = """\
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: db, namespace: shop}
spec:
  podSelector: {matchLabels: {app: db}}
  ingress:
    - {}
"""
ALIAS_BOMB = OPEN_DB + "status:\n  a0: &a0 [x]\n"
ALIAS_BOMB += "".join(f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))

# The text, and words of which the message must hold one from each group.
BAD_FILES = {
    "misspelt-field": (
        OPEN_DB.replace("podSelector", "podSelecter"),
        [("podSelecter",), ("podSelector",), ("bad.yaml:5",)],
    ),
    "bad-cidr": (OPEN_DB + "    - from: [{ipBlock: {cidr: 10.0.0.0/33}}]\n", [("10.0.0.0/33",)]),
    "bad-port": (OPEN_DB + "    - ports: [{port: 70000}]\n", [("70000",), ("bad.yaml:8",)]),
    "tab": (OPEN_DB.replace("  ingress", "\tingress"), [("tab",), ("bad.yaml:6",)]),
    "alias-bomb": (ALIAS_BOMB, [("alias",)]),
    "deep-nesting": (OPEN_DB + "status: " + "[" * 100_000, [("deep", "nest")]),
    "second-document": (
        manifest(OPEN_DB, OPEN_DB.replace("name: db", "name: two").replace("ingress", "ingres")),
        [("ingres",)],
    ),
    "binary": ("\x7fELF\x02\x01\x01\0\0\0", [("bad.yaml",)]),
}


@pytest.fixture
def still_in_force(shop, daemon):
    allowed, refused = traffic(shop.api, shop.db, 80), traffic(shop.web, shop.db, 80)
    expect(passing=allowed + refused)
    daemon.apply(IN_FORCE)

    def check():
        daemon.ctl("status")
        expect(passing=allowed, dropped=refused)

    return check


def complaint(daemon, verb, file):
    began = time.monotonic()
    done = daemon.ctl(verb, "-f", file, check=False)
    assert time.monotonic() - began < PATIENCE
    assert done.returncode == 2
    return done.stderr


@pytest.mark.parametrize(("text", "groups"), BAD_FILES.values(), ids=BAD_FILES)
def test_bad_file(daemon, still_in_force, tmp_path, text, groups):
    file = tmp_path / "bad.yaml"
    file.write_text(text)
    for verb in ("check", "apply"):
        message = complaint(daemon, verb, file).replace(str(tmp_path), "")
        assert all(any(word in message for word in group) for group in groups), message
    still_in_force()


def test_gigabyte_file(daemon, still_in_force, tmp_path):
    file = tmp_path / "bad.yaml"
    with file.open("w") as sparse:
        sparse.write(OPEN_DB)
        sparse.truncate(1 << 30)
    for verb in ("check", "apply"):
        message = complaint(daemon, verb, file)
        assert any(word in message for word in ("large", "limit", "big")), message
    still_in_force()


@pytest.mark.quick
def test_broken_file_in_the_policy_folder(shop, bastion):
    allowed, refused = traffic(shop.api, shop.db, 80), traffic(shop.web, shop.db, 80)
    expect(passing=allowed + refused)
    file = bastion.policy_dir / "db.yaml"
    file.write_text(manifest(IN_FORCE))
    bastion.start()

    file.write_text(OPEN_DB.replace("podSelector", "podSelecter"))
    assert bastion.ctl("reload", check=False).returncode != 0
    assert bastion.ctl("status", check=False).returncode == 1
    assert "db.yaml" in str(bastion.query("status")["problems"])
    expect(passing=allowed, dropped=refused)

    file.write_text(OPEN_DB)
    bastion.ctl("reload")
    bastion.wait()
    expect(passing=allowed + refused)


def send_and_linger(temp, daemon, data):
    """Sends as much as the daemon will take, then neither reads nor closes."""
    client = temp.enter_context(socket.socket(socket.AF_UNIX))
    client.connect(str(daemon.socket))
    client.setblocking(False)
    with contextlib.suppress(BlockingIOError, ConnectionError):
        client.sendall(data)
    return client


@pytest.mark.quick
def test_garbage_on_the_socket(temp, daemon, still_in_force):
    noise = random.Random(1).randbytes(100_000)
    samples = [
        b"",
        b"\n",
        b"\0" * 8,
        b"\xff" * 8,
        b"{}\n",
        b"null\n",
        b"[" * 100_000 + b"\n",
        noise,
    ]
    for data in samples:
        send_and_linger(temp, daemon, data)
        send_and_linger(temp, daemon, data).close()
    still_in_force()


def request_of(run_dir, *words):
    """What bastionctl sends for a command, so that this file need not know the protocol."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(run_dir / "bastiond.sock"))
        listener.listen()
        listener.settimeout(PATIENCE)
        with (
            subprocess.Popen([binary("bastionctl"), "--run-dir", run_dir, *words]),
            listener.accept()[0] as connection,
        ):
            request = b""
            connection.settimeout(PATIENCE / 10)
            with contextlib.suppress(TimeoutError):
                while piece := connection.recv(65536):
                    request += piece
            return request


def test_clients_that_never_read(temp, daemon, still_in_force, tmp_path):
    # Enough that the answer to `get` overflows a socket's buffer.
    bulky = network_policy("absent", ingress=[allow(pods(app=f"peer-{n}")) for n in range(6000)])
    daemon.apply(bulky)
    request = request_of(tmp_path, "--json", "get")
    assert request
    for _ in range(8):
        send_and_linger(temp, daemon, request)
    send_and_linger(temp, daemon, request[: len(request) // 2])

    began = time.monotonic()
    daemon.delete(bulky)
    assert time.monotonic() - began < PATIENCE
    still_in_force()
