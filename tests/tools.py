"""Find the outside tools that tests check us against, and wait for what other processes do."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pytest

from dxbuild.files.stamps import aged_stamp

ROOT = Path(__file__).parent.parent
VECTORS = ROOT / "tests" / "vectors"


def need(program):
    """Return the path of `program`. Without it a test skips, except in CI, where it fails."""
    found = shutil.which(
        program, path=os.pathsep.join(["/usr/lib/llvm-22/bin", os.environ["PATH"], "/usr/sbin"])
    )
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def wait_until(condition, seconds=60):
    """Return the first true value of `condition()`, or fail the test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.01)
    return value


def patiently(action, *arguments):
    """Try again, as editors and git do, when a watcher or a server is at the same files.

    Windows will not move or delete what a program is reading, and keeps a deleted folder while it is open.
    """
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        with suppress(OSError):
            return action(*arguments)
        time.sleep(0.02)
    return action(*arguments)


def wait_until_aged(*paths):
    """Wait until the files' stamps are old enough to vouch for their content."""
    wait_until(lambda: all(aged_stamp(str(path))[1] for path in paths))
