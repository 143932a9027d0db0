"""Build examples/hosts with each real tool."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dxbuild.cli.dispatch import dispatch
from tests.projects import environment
from tests.tools import ROOT, need

EXAMPLE = ROOT / "examples/hosts"
CMAKE = ["cmake", "-B", "build", "-G"]
# How to set up, how to build, and where the game and its shaders then are.
HOSTS = {
    "cmake-ninja": ([*CMAKE, "Ninja"], ["ninja", "-C", "build"], "game", "release"),
    "cmake-make": (
        [*CMAKE, "Unix Makefiles", "-DCMAKE_BUILD_TYPE=Debug"],
        ["make", "-C", "build"],
        "game",
        "debug",
    ),
    "cmake-multi": (
        [*CMAKE, "Ninja Multi-Config"],
        ["ninja", "-C", "build", "-f", "build-Debug.ninja"],
        "Debug/game",
        "debug",
    ),
    "meson": (["meson", "setup", "build"], ["ninja", "-C", "build"], "game", "debug"),
    "scons": (None, ["scons"], "game", "release"),
}


@pytest.mark.linux
@pytest.mark.parametrize("host", HOSTS)
def test_an_edit_reaches_the_game_in_one_build_and_the_next_compiles_nothing(tmp_path, host):
    setup, build, game, config = HOSTS[host]
    root = Path(
        shutil.copytree(EXAMPLE, tmp_path / "my game", ignore=shutil.ignore_patterns("build", ".scons*"))
    )
    variables = environment(PATH=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))

    def run(words):
        done = subprocess.run(
            [need(words[0]), *words[1:]], cwd=root, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def built():
        """Return how many shaders and C++ files were compiled, once the game is seen to hold the outputs."""
        log = run(build)
        for line in subprocess.check_output([root / "build" / game], text=True).splitlines():
            data = (root / "build/shaders" / config / f"{line.split()[0]}.dxil").read_bytes()
            assert line.split()[1:] == [str(len(data)), data[4:8].hex()]
        shaders = sum(map(int, re.findall(r"(\d+) compiled", log)))
        return shaders, len(re.findall(r"(?:CXX|C\+\+) object|g\+\+ .* -c ", log))

    if setup:
        run(setup)
    assert built() == (2, 1)
    (root / "shaders/include/look.hlsli").write_text("static const float kVignetteStrength = 0.7;\n")
    assert built() == (1, 1)
    assert built() == (0, 0)


def test_the_meson_example_has_the_file_that_we_ship(capsys):
    assert dispatch(["host", "meson"]) == 0
    assert (
        Path(capsys.readouterr().out.strip()).read_bytes() == (EXAMPLE / "shaders/meson.build").read_bytes()
    )
