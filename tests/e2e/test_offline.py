"""`connectivity -f` on a Compose project's files, against the daemon's answer once it runs."""

import json

from lab import HOST
from lab.policies import allow, network_policy, pods

COMPOSE = """
version: "2.4"
x-idle: &idle {image: box, command: [sleep, "1000"]}
services:
  web: {<<: *idle, scale: 2, labels: [app=web], networks: [front]}
  api: {<<: *idle, labels: [app=api], networks: [front, back]}
  db: {<<: *idle, labels: {app: db, bastion.port.sql: "${SQL_PORT}"}, networks: [back]}
  tap: {<<: *idle, labels: [app=tap], network_mode: "service:db"}
networks: {front: {}, back: {}}
"""
POLICY = network_policy(
    "db", namespace="blog", ingress=[allow(pods(app="api"), ports=[{"port": "sql"}])]
)


def test_the_files_foretell_the_running_project(engine, temp, bastion, tmp_path):
    compose, policy = tmp_path / "compose.yaml", tmp_path / "policy.json"
    compose.write_text(COMPOSE)
    policy.write_text(json.dumps(POLICY))
    (tmp_path / ".env").write_text("COMPOSE_PROJECT_NAME=blog\nSQL_PORT=5432\n")
    foretold = bastion.query("connectivity", "-f", tmp_path)
    assert [row for row in foretold if row["to"] == "blog/db"] == [
        {"from": "blog/api", "to": "blog/db", "ports": ["TCP/5432"]}
    ]
    misspelt = bastion.ctl("connectivity", "-f", tmp_path, "-n", "blgo", check=False)
    assert (misspelt.returncode, misspelt.stdout) == (2, "")

    command = ["docker-compose", f"--host=unix://{engine.socket}", "-f", compose]
    temp.callback(HOST.run, *command, "down", "--timeout", 0)
    HOST.run(*command, "up", "--detach")
    bastion.start().apply(POLICY)
    running = bastion.query("connectivity")
    assert [
        row for row in running if row["from"].startswith("blog/") and row["to"].startswith("blog/")
    ] == foretold
