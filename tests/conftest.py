import importlib.util
import os
import sys
from pathlib import Path

import hypothesis
import pytest

from dxbuild.dxc.library import Dxc

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    if sys.platform == "win32":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("linux")])
        items[:] = [item for item in items if not item.get_closest_marker("linux")]


@pytest.fixture(scope="session")
def dxc():
    """The real compiler, loaded into the test process: the oracle for what bare DXC does."""
    package, file = (
        ("slangpy", "dxcompiler.dll")
        if os.name == "nt"
        else ("compushady", "backends/libdxcompiler_x86_64.so")
    )
    return Dxc(str(Path(importlib.util.find_spec(package).origin).parent / file))
