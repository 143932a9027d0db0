"""Find the outside tools that tests check us against."""

import os
import shutil
from pathlib import Path

import pytest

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
