"""bastionctl's verbs, exit statuses and JSON, on which scripts rely."""

import json
import shutil
import subprocess

import pytest

from lab import HOST, Bastion, expect, scratch, tcp, traffic, udp
from lab.bastion import binary, manifest
from lab.policies import allow, grant, network_policy, pods
from lab.timing import STARTUP

pytestmark = pytest.mark.quick

DB = network_policy("db", ingress=[allow(pods(app="api"), ports=[{"port": 6379}])])
DB_YAML = """\
# Only the API talks to the database, café included.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: db
  namespace: shop
spec:
  podSelector:
    matchLabels: {app: db}
"""


def status_of(bastion, *words, stdin=""):
    return bastion.ctl(*words, stdin=stdin, check=False).returncode


def names(objects):
    return sorted(stored["metadata"]["name"] for stored in objects)


def test_status(daemon):
    status = daemon.query("status")
    assert (status["ready"], status["mode"], status["problems"]) == (True, "standard", [])
    assert "standard" in daemon.ctl("status").stdout


def test_socket_is_for_root_alone(daemon):
    assert daemon.socket.stat().st_mode & 0o077 == 0 or daemon.run_dir.stat().st_mode & 0o077 == 0


def test_global_options(daemon):
    environment = {"BASTION_RUN_DIR": str(daemon.run_dir)}
    for words, env in (
        (["status", "--json", "--run-dir", daemon.run_dir], {}),
        (["--json", "status"], environment),
    ):
        output = subprocess.check_output([binary("bastionctl"), *words], env=env)
        assert json.loads(output)["ready"] is True


def test_workloads(shop, daemon):
    daemon.apply(network_policy("db", name="guard-db", ingress=[]))
    workloads = daemon.workloads()
    assert set(workloads) == {"shop/web", "shop/api", "shop/db", "shop/clerk", "guests/guest"}
    db = workloads["shop/db"]
    assert db["state"] == "protected"
    assert db["labels"].items() >= {"app": "db", "bastion.name": "db"}.items()
    assert set(db["addresses"]) >= set(shop.db.addresses.values())

    rows = daemon.ctl("workloads").stdout.splitlines()
    assert len([row for row in rows if "guard-db" in row]) == 1


def test_apply_get_delete(daemon):
    assert "1 workload" in daemon.apply(DB)
    daemon.apply(DB, grant("api", cloudMetadata=True))
    assert names(daemon.query("get")) == ["db", "shop-api"]
    [stored] = daemon.query("get", "NetworkPolicy")
    assert (stored["kind"], stored["spec"]["podSelector"]) == (
        DB["kind"],
        DB["spec"]["podSelector"],
    )

    daemon.ctl("delete", "networkpolicy", "db", "-n", "shop")
    assert status_of(daemon, "delete", "networkpolicy", "db", "-n", "shop") in (1, 2)
    daemon.delete(grant("api"))
    assert daemon.query("get") == []


def test_apply_says_where_labels_would_match(daemon):
    assert "shop" in daemon.apply(network_policy("db", namespace="default", ingress=[]))


def test_dry_run_changes_nothing(shop, daemon):
    daemon.ctl("apply", "--dry-run", "-f", "-", stdin=manifest(DB))
    assert daemon.query("get") == []
    expect(passing=traffic(shop.web, shop.db, 80))


def test_apply_takes_folders_lists_and_foreign_kinds(daemon, tmp_path):
    nested = tmp_path / "folder" / "nested"
    nested.mkdir(parents=True)
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}}
    (nested / "db.yml").write_text(manifest(deployment, DB_YAML))
    (nested / "notes.txt").write_text("{ not a policy")
    items = [network_policy(app, ingress=[]) for app in ("api", "web")]
    (tmp_path / "list.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    )

    daemon.ctl("apply", "-f", nested.parent, "-f", tmp_path / "list.json")
    assert names(daemon.query("get")) == ["api", "db", "web"]


SAVED_AS = {
    "crlf.yaml": DB_YAML.replace("\n", "\r\n").encode(),
    "bom.yaml": DB_YAML.encode("utf-8-sig"),
    "utf16.yaml": DB_YAML.encode("utf-16"),
    "no-final-newline.yaml": DB_YAML.rstrip().encode(),
    "markers.yaml": f"---\n{DB_YAML}...\n---\n".encode(),
    "tabs.json": json.dumps(DB, indent="\t").encode(),
    "bom.json": json.dumps(DB, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16.json": json.dumps(DB).encode("utf-16"),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_policy_loads_however_it_was_saved(daemon, tmp_path, name):
    (tmp_path / name).write_bytes(SAVED_AS[name])
    daemon.ctl("apply", "-f", tmp_path / name)
    assert names(daemon.query("get")) == ["db"]


def test_explain(shop, outside, daemon):
    daemon.apply(DB)
    for *question, verdict, reason in (
        ("shop/api", "shop/db", "6379", "allow", "db"),
        ("api", "db", "6379", "allow", "db"),
        (shop.api.ip(6), shop.db.ip(6), "6379", "allow", "db"),
        ("shop/api", "shop/db", "6379/udp", "deny", "db"),
        ("guests/guest", "shop/db", "6379", "deny", "db"),
        (outside.ip(4), "shop/db", "6379", "deny", "db"),
        ("shop/api", HOST.ip(4), "22", "deny", "host"),
    ):
        answer = daemon.query("explain", *question)
        assert answer["verdict"] == verdict, question
        assert reason in str(answer["reasons"]), question
        assert status_of(daemon, "explain", *question) == (0 if verdict == "allow" else 1)
    assert status_of(daemon, "explain", "shop/absent", "shop/db", "80") == 2
    assert status_of(daemon, "explain", "shop/api", "shop/db", "70000") == 2


def test_denied_flows(shop, outside, bastion):
    refused = [tcp(shop.api, shop.db.ip(4), 80) for _ in range(3)]
    refused += [udp(shop.api, shop.db.ip(6), 81), tcp(shop.db, outside.ip(4), 80)]
    allowed = [tcp(shop.api, shop.db.ip(4), 6379)]
    expect(passing=allowed + refused)

    bastion.start().apply(DB, network_policy("db", name="no-egress", egress=[]))
    expect(passing=allowed, dropped=refused)

    # Three source ports make one row.
    [flow] = bastion.denied("shop/api", to="shop/db", protocol="TCP")
    assert (flow["port"], flow["verdict"], flow["reason"]) == (80, "deny", "policy")
    assert flow["connections"] >= 1
    assert flow["packets"] >= 3
    assert flow["bytes"] >= 3 * 40
    assert bastion.denied("shop/api", to="shop/db", protocol="UDP", port=81)
    assert bastion.denied("shop/db", to=outside.ip(4), port=80)
    assert "shop/db" in bastion.ctl("flows", "--denied").stdout


@pytest.mark.parametrize(
    "words",
    [["frobnicate"], ["status", "--frobnicate"], ["apply"], ["explain", "api"], ["get", "Gadget"]],
    ids=" ".join,
)
def test_bad_usage(daemon, words):
    done = daemon.ctl(*words, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr


def test_without_a_daemon(outside):
    absent = Bastion()
    for words in (["status"], ["status", "--wait", 1], ["workloads"], ["get"], ["reload"]):
        assert status_of(absent, *words) == 3, words
    assert status_of(absent, "apply", "-f", "-", stdin=DB_YAML) == 3
    assert status_of(absent, "check", "-f", absent.folder / "absent.yaml") == 2


def test_check_needs_neither_daemon_nor_root(outside):
    # The build folder may be closed to other users.
    program = shutil.copy(binary("bastionctl"), scratch())
    argv = [program, "--run-dir", scratch() / "absent", "check", "-f", "-"]
    nobody = 65534
    assert subprocess.run(argv, input=DB_YAML.encode(), user=nobody).returncode == 0


def test_status_waits_for_a_daemon_to_come(shop, bastion):
    argv = [
        binary("bastionctl"),
        "--run-dir",
        bastion.run_dir,
        "status",
        "--wait",
        f"{STARTUP:.0f}",
    ]
    with subprocess.Popen(argv) as waiting:
        bastion.start()
        assert waiting.wait() == 0


def test_help_has_examples(outside):
    absent = Bastion()
    overview = absent.ctl("--help").stdout
    for verb in ("status", "workloads", "apply", "delete", "get", "reload", "check", "explain"):
        assert verb in overview
        assert f"bastionctl {verb}" in absent.ctl(verb, "--help").stdout
    assert "example" in overview.lower()
