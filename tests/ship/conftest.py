"""Run with: tools/test ship"""

import tempfile
from pathlib import Path

import pytest

from tree import CACHE


@pytest.fixture(scope="module")
def root():
    """Where to put a guest's root file system. It is in the cache, to allow hard links to it."""
    with tempfile.TemporaryDirectory(prefix=".guest.", dir=CACHE) as folder:
        yield Path(folder, "root")
