"""The DOT, as Graphviz reads it."""

import subprocess
from collections import Counter
from xml.etree import ElementTree

from scenes import HOSTILE_NAMES, HOSTILE_NAMESPACE, UNPRINTABLE_NAMES


def picture(path):
    done = subprocess.run(["dot", "-Tsvg", path], capture_output=True, check=True, timeout=60)
    assert done.stderr == b""
    return ElementTree.fromstring(done.stdout)


def texts(root, kind):
    return [text.text for text in root.iterfind(f".//*[@class='{kind}']/{{*}}text")]


def test_namespaces_are_clusters_and_each_kind_has_its_line(drawn):
    root = picture(drawn("shop", "dot"))
    assert sorted(texts(root, "cluster")) == ["data", "monitoring", "shop"]
    assert {"missing: TCP/6379", "excess: TCP/5432", "TCP/443"} <= set(texts(root, "edge"))
    lines = root.iterfind(".//*[@class='edge']/{*}path")
    assert sorted(Counter(line.get("stroke-dasharray") for line in lines).values()) == [2, 2, 17]


def test_hostile_names_stay_text(drawn):
    root = picture(drawn("hostile", "dot"))
    expected = [*HOSTILE_NAMES, *UNPRINTABLE_NAMES.values(), "&" * 500 + "..."]
    assert sorted(texts(root, "node")) == sorted([*expected, "db", "192.0.2.0/24"])
    assert HOSTILE_NAMESPACE in texts(root, "cluster")


def test_200_workloads(drawn):
    assert len(texts(picture(drawn("many-namespaces", "dot")), "node")) == 200


def test_an_empty_host(drawn):
    assert texts(picture(drawn("empty", "dot")), "node") == []
