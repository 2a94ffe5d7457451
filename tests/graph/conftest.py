import pytest
import scenes
from browser import Browser

SCENES = {
    "empty": scenes.Scene,
    "shop": scenes.shop,
    "many-namespaces": lambda: scenes.estate(10),
    "one-namespace": lambda: scenes.estate(1),
    "hostile": scenes.hostile,
    "tangle": scenes.tangle,
}


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """Gives the file of a scene in a format."""
    folder = tmp_path_factory.mktemp("drawn", numbered=False)

    def draw(scene, form):
        path = folder / f"{scene}.{form}"
        if not path.exists():
            with SCENES[scene]().serving(folder) as ctl:
                path.write_text(ctl("graph", "--format", form))
        return path

    return draw


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    chromium = Browser(tmp_path_factory.mktemp("profile"))
    yield chromium
    chromium.close()


@pytest.fixture
def visit(browser, drawn):
    """Opens a scene's page. The test fails if that complains, or asks for anything."""
    opened = []

    def check():
        assert browser.complaints() == []
        assert browser.requests() == [opened[-1].as_uri()]

    def open_page(scene, **options):
        if opened:
            check()
        opened.append(drawn(scene, "html"))
        browser.open(opened[-1], **options)
        return browser

    yield open_page
    check()
