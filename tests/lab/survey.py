"""All that Bastion could leave behind in the kernel, in a form that can be compared."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import hooks
from .node import HOST, Node
from .system import cgroup, run


def links(node: Node) -> dict[str, object]:
    found: dict[str, object] = {}
    for link in node.show("link"):
        name = link["ifname"]
        found |= {f"{node} {name} mtu": link["mtu"], f"{node} {name} xdp": "xdp" in link}
        found |= {f"{node} {name} {side}": hooks.programs(node, name, side) for side in hooks.TCX}
    return found | {f"{node} qdiscs": node.run("tc", "qdisc")}


def firewall(node: Node) -> str:
    rules = node.run("nft", "--stateless", "list", "ruleset")
    return re.sub(r"counter packets \d+ bytes \d+", "counter", rules)


def cgroup_programs() -> list[tuple[str, str, str]]:
    tree = json.loads(run("bpftool", "--json", "cgroup", "tree", cgroup()))
    return [
        (folder["cgroup"], program["attach_type"], program["name"])
        for folder in tree
        for program in folder["programs"]
    ]


def host(containers: Iterable[Node]) -> dict[str, object]:
    found: dict[str, object] = {
        "pins": sorted(Path("/sys/fs/bpf").rglob("*")),
        "cgroup programs": cgroup_programs(),
    }
    for node in (HOST, *containers):
        found |= links(node) | {f"{node} firewall": firewall(node)}
    return found


def _bpftool_map(verb: str, pin: Path) -> Any:
    return json.loads(run("bpftool", "--json", "map", verb, "pinned", pin))


def map_entries(pin_dir: Path) -> dict[str, int]:
    """The size of each pinned map that can fill up. Arrays and LRU maps can't."""
    sizes = {}
    for pin in filter(Path.is_file, pin_dir.rglob("*")):
        if hooks.is_map(pin) and _bpftool_map("show", pin)["type"] in ("hash", "lpm_trie"):
            sizes[str(pin.relative_to(pin_dir))] = len(_bpftool_map("dump", pin))
    return sizes
