"""The HTML page, in Chromium. `visit` also fails a test for any console message or request."""

import re
from itertools import combinations

import pytest
from browser import SHIFT
from scenes import HOSTILE_FILE, HOSTILE_NAMES, HOSTILE_NAMESPACE, UNPRINTABLE_NAMES

SIDES = [("left", "right"), ("top", "bottom")]

EDGES_THROUGH_BOXES = """(() => {
  const boxes = [...document.querySelectorAll('.node rect')].map(rect => rect.getBBox());
  const isInside = ({x, y}) => boxes.some(
    box => x > box.x + 1 && x < box.x + box.width - 1 && y > box.y && y < box.y + box.height);
  return [...document.querySelectorAll('.edge .stroke')].filter(path => {
    const step = path.getTotalLength() / 30;
    return Array.from({length: 30}, (_, i) => path.getPointAtLength(i * step)).some(isInside);
  }).map(path => path.parentNode.textContent);
})()"""


def details(page):
    return page.value("document.querySelector('aside').innerText")


def heading(page):
    return page.texts("h2")[0]


def overlap(a, b):
    return all(a[near] < b[far] and b[near] < a[far] for near, far in SIDES)


def contains(outer, inner):
    return all(outer[near] <= inner[near] and inner[far] <= outer[far] for near, far in SIDES)


def test_an_edge_shows_its_ports_and_the_line_of_its_rule(visit, drawn):
    page = visit("shop")
    page.click(".label.excess text", "? 5432")
    assert heading(page) == "shop/web → data/postgres"
    assert "TCP/5432" in details(page)
    assert "NetworkPolicy data/postgres allows ingress" in details(page)
    line = int(re.search(r"data\.yaml:(\d+)", details(page))[1])
    rule = drawn("shop", "html").with_name("data.yaml").read_text().splitlines()[line - 1 :]
    assert re.search(r'"app": "(\w+)"', "".join(rule))[1] == "web"


def test_a_missing_edge_names_the_policy_that_lacks_it(visit):
    page = visit("shop")
    page.click("aside button", "shop/catalog → data/redis")
    for part in ("missing", "TCP/6379", "214 connections", "data/redis isolates for ingress"):
        assert part in details(page)


def test_a_node_shows_its_labels_edges_and_rules(visit):
    page = visit("shop")
    page.click(".node", "shop/cart")
    for part in ("team=storefront", "legitimate: TCP/6379", "excess: TCP/8443", "shop.yaml:"):
        assert part in details(page)
    near = {"shop/cart", "shop/web", "shop/payments", "data/redis"}
    assert set(page.texts(".node.near title")) == near
    page.drag((5, 100), (5, 100))
    assert heading(page) == "12 workloads"


def test_many_outside_addresses_are_folded(visit):
    page = visit("shop")
    page.click(".node", "37 more addresses")
    assert "198.51.100.4\n" in details(page)
    assert "and 5 more" in details(page)


@pytest.mark.parametrize("style", ["strokeDasharray", "markerEnd"])
def test_kinds_differ_in_more_than_colour(visit, style):
    looks = visit("shop").each(".edge .stroke", f"getComputedStyle(it).{style}")
    assert len(set(looks)) == 3


def test_the_legend_filters(visit):
    page = visit("shop")
    assert page.texts("#legend button") == ["legitimate17", "missing2", "excess2"]
    page.click("#legend .legitimate")
    assert len(page.texts(".edge")) == 4
    page.click("#legend .legitimate")
    assert len(page.texts(".edge")) == 21


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("CART", ["shop/cart"]),
        ("6379", ["data/redis"]),
        ("team=platform gr", ["data/postgres", "monitoring/grafana"]),
        ("zebra", []),
    ],
)
def test_search(visit, query, found):
    page = visit("shop")
    page.press("/", *query)
    assert page.texts(".node.chosen title") == found


def test_search_brings_one_of_200_into_view(visit):
    page = visit("many-namespaces")
    page.press("/", *"db-151", "Enter")
    assert heading(page) == "team-07/db-151"
    [box] = page.boxes(".node.chosen rect")
    assert contains(page.boxes("#picture")[0], box)
    assert box["height"] >= 30


def test_the_keyboard_reaches_nodes_and_edges(visit):
    page = visit("shop")
    page.press("/", *"gateway", "Enter", "ArrowRight", "Enter")
    assert heading(page) == "shop/web"
    page.press("Tab", "Enter")
    assert heading(page) == "shop/gateway → web"
    page.press("Escape")
    assert page.texts(".chosen") == []


def test_pan_and_zoom(visit):
    page = visit("shop")
    first = page.boxes(".node rect")[0]
    start = (first["x"] + 9, first["y"] + 9)
    page.drag(start, (start[0] - 50, start[1] + 30))
    assert page.boxes(".node rect")[0]["x"] == pytest.approx(first["x"] - 50, abs=1)
    assert page.texts(".chosen") == []
    page.press("ArrowLeft", modifiers=SHIFT)
    assert page.boxes(".node rect")[0]["x"] == pytest.approx(first["x"] + 30, abs=1)
    page.mouse("mouseWheel", *start, deltaX=0, deltaY=-200)
    page.call(
        "Runtime.evaluate", expression="new Promise(requestAnimationFrame)", awaitPromise=True
    )
    assert page.boxes(".node rect")[0]["width"] > 1.5 * first["width"]
    page.press("0")
    assert page.boxes(".node rect")[0] == first


def test_light_and_dark(visit):
    def brightness(scheme):
        [colour] = visit("shop", scheme=scheme).each("body", "getComputedStyle(it).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert brightness("dark") < 50 < 200 < brightness("light")


@pytest.mark.parametrize("scene", ["shop", "many-namespaces", "one-namespace"])
def test_all_is_in_view_and_nothing_overlaps(visit, scene):
    page = visit(scene)
    nodes, groups = page.boxes(".node rect"), page.boxes(".group")
    assert len(page.texts(".node.workload")) == (12 if scene == "shop" else 200)
    for boxes in (nodes, groups):
        assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    [picture] = page.boxes("#picture")
    assert all(contains(picture, group) for group in groups)
    assert all(any(contains(group, node) for group in groups) for node in nodes)
    assert all(map(contains, nodes, page.boxes(".node text"), strict=True))
    assert nodes[0]["height"] >= (24 if scene == "shop" else 10)
    assert page.value(EDGES_THROUGH_BOXES) == []


def test_many_namespaces_are_in_order_of_name(visit):
    page = visit("many-namespaces")
    places = [(round(box["x"] / 400), box["y"]) for box in page.boxes(".title")]
    names = [name for _, name in sorted(zip(places, page.texts(".title title"), strict=True))]
    assert names == [f"team-{n:02}" for n in range(10)]


def test_the_layout_is_the_same_in_any_window(visit):
    def routes(**size):
        return visit("many-namespaces", **size).each(".edge .stroke", "it.getAttribute('d')")

    assert routes() == routes(width=700, height=1000)


def test_edges_beyond_the_limit_appear_on_selection(visit):
    page = visit("tangle")
    assert page.texts("#notice")[0].startswith("1,561 edges not drawn")
    assert len(page.texts(".edge")) == len(page.texts(".edge.missing")) == 39
    page.press("ArrowRight", "Enter")
    assert len(page.texts("#chosen-edges .edge")) == 79


def test_hostile_names_stay_text(visit):
    page = visit("hostile")
    for name in [*HOSTILE_NAMES, *UNPRINTABLE_NAMES.values()]:
        page.click(".node", f"{HOSTILE_NAMESPACE}/{name}")
        assert heading(page) == f"{HOSTILE_NAMESPACE}/{name}"
        assert f"{name}={name}" in page.texts("aside code")
    page.click(".node", "shop/db")
    assert f"{HOSTILE_FILE}:" in details(page)
    assert len(page.texts("script")) == 2
    assert page.texts("img, i, aside b") == []


def test_the_page_refuses_any_style_but_its_own(browser, drawn):
    browser.open(drawn("shop", "html"))
    browser.value(
        "document.head.appendChild(document.createElement('style')).append('h1 {display: none}')"
    )
    assert browser.each("h1", "getComputedStyle(it).display") == ["block"]


def test_an_empty_host_says_so(visit):
    assert "no workloads" in visit("empty").texts("#notice")[0]


def test_the_pages_own_text_is_ascii(drawn):
    """Its files are embedded as `char`, which may be signed."""
    assert drawn("empty", "html").read_bytes().isascii()
