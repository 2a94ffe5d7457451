"""Marks that several files use."""

import pytest

NO_PROXY = pytest.mark.dockerd("--userland-proxy=false")
both_ways_of_publishing = pytest.mark.parametrize(
    "proxy", [pytest.param(True, id="proxy"), pytest.param(False, id="no-proxy", marks=NO_PROXY)]
)
both_datapaths = pytest.mark.parametrize("datapath", ["tc", "xdp"])
