"""Run with: BASTION_BUILD=DIR tests/lab/sandbox python3 -m pytest tests/e2e [--engine 28]"""

import pytest

from lab import ENGINES, HOST, Bastion, Echo, LabError, Outside, scratch
from stage import HOST_PORTS, PORTS, Stage, Temporary, retire


def pytest_addoption(parser):
    parser.addoption("--engine", choices=ENGINES, default=ENGINES[0], help="Docker's version")
    parser.addoption("--datapath", choices=("auto", "tc", "xdp"), help="for each daemon")
    parser.addoption("--starts", type=int, default=200, help="containers started under load")
    parser.addoption("--kills", type=int, default=100, help="of the daemon, at random moments")
    parser.addoption("--seed", type=int, default=1, help="for those moments")


def pytest_configure(config):
    if datapath := config.getoption("datapath"):
        Bastion.default_flags = ("--datapath", datapath)


def pytest_report_header(config):
    return f"engine: Docker {config.getoption('engine')}"


def dockerd_flags(item):
    return tuple(flag for mark in item.iter_markers("dockerd") for flag in mark.args)


def pytest_collection_modifyitems(config, items):
    """Groups the tests that can share an engine, a shop and a daemon."""
    if "vm" not in config.getoption("markexpr"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("vm_only")])
        items[:] = [item for item in items if not item.get_closest_marker("vm_only")]

    def needs(item):
        uses = item.fixturenames
        return dockerd_flags(item), "bare_engine" in uses, "daemon" not in uses

    items.sort(key=needs)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed:
        for value in item.funcargs.values():
            if isinstance(value, Bastion) and value.log.exists():
                report.sections.append(("bastiond", value.log.read_text(errors="replace")[-6000:]))


@pytest.fixture(scope="session")
def outside():
    try:
        scratch()
    except LabError as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
    machine = Outside()
    with Echo(machine, *PORTS), Echo(HOST, *HOST_PORTS):
        yield machine


@pytest.fixture(scope="session")
def stage(request, outside):
    stage = Stage(request.config.getoption("engine"))
    yield stage
    stage.close()


@pytest.fixture
def engine(request, stage):
    """The running engine, with the flags of the test's `dockerd` mark."""
    return stage.engine_with(dockerd_flags(request.node))


@pytest.fixture
def bare_engine(stage, engine):
    """The engine with no containers on it, for tests that stop it."""
    stage.drop_shop()
    return engine


@pytest.fixture
def shop(stage, engine):
    return stage.shop()


@pytest.fixture(scope="module")
def unused_shop(stage):
    """A new daemon records the connections that it finds, so earlier modules must leave it none."""
    stage.drop_shop()


@pytest.fixture
def temp(engine):
    with Temporary(engine) as made:
        yield made


@pytest.fixture(params=[True, False], ids=["netfilter", "no-netfilter"])
def bridge_netfilter(request, shop, temp):
    temp.bridge_netfilter(request.param)


@pytest.fixture
def bastion(stage, engine):
    """A new installation, not yet started: the host is as Docker made it."""
    stage.drop_daemon()
    bastion = Bastion()
    yield bastion
    retire(bastion)


@pytest.fixture
def daemon(stage, shop):
    """A running daemon with no policy. Tests share it, and so its record of flows."""
    daemon = stage.daemon()
    daemon.wait()
    yield daemon
    try:
        for stored in daemon.query("get"):
            namespace = stored["metadata"].get("namespace", "default")
            daemon.ctl("-n", namespace, "delete", stored["kind"], stored["metadata"]["name"])
    except LabError:
        stage.drop_daemon()
        raise
