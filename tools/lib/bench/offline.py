"""How long `connectivity -f` takes on 1,000 workloads and 1,000 policies."""

import subprocess
import time

from lab.bastion import Document, binary, manifest

from .assistant import RUNS, Timings

WORKLOADS = 1000


def _deployment(number: int) -> Document:
    container = {"name": "main", "ports": [{"name": "http", "containerPort": 1000 + number}]}
    pod = {"metadata": {"labels": {"app": f"app-{number}"}}, "spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": f"app-{number}", "namespace": f"team-{number % 20}"},
        "spec": {"template": pod},
    }


def _policy(number: int, operator: str) -> Document:
    """Admits the three workloads before it, or with NotIn all the others."""
    others = [f"app-{(number - step) % WORKLOADS}" for step in (1, 2, 3)]
    test = {"key": "app", "operator": operator, "values": others}
    peer = {"namespaceSelector": {}, "podSelector": {"matchExpressions": [test]}}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": f"app-{number}", "namespace": f"team-{number % 20}"},
        "spec": {
            "podSelector": {"matchLabels": {"app": f"app-{number}"}},
            "ingress": [{"from": [peer], "ports": [{"port": "http"}]}],
        },
    }


def _time(text: bytes) -> float:
    command = [str(binary("bastionctl")), "connectivity", "--json", "-f", "-"]
    start = time.perf_counter()
    subprocess.run(command, input=text, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def measure() -> Timings:
    timings = {}
    for title, operator in (("3,000 pairs", "In"), ("996,000 pairs", "NotIn")):
        pairs = ((_deployment(number), _policy(number, operator)) for number in range(WORKLOADS))
        text = manifest(*(document for pair in pairs for document in pair)).encode()
        timings[title] = [_time(text) for _ in range(RUNS)]
    return timings
