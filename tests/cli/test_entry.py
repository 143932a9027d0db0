"""However a command ends, the user sees a message or nothing, and never a traceback."""

import os
import subprocess

import pytest

from dxbuild.cli import main, quick
from tests.projects import COMMAND, environment, pixel
from tests.tools import need, wait_until

pytestmark = pytest.mark.linux


def shell(project, redirection):
    command = ["bash", "-c", f'set -o pipefail; "$@" {redirection}', "-", *COMMAND, "--json"]
    return subprocess.run(command, cwd=project.root, env=environment(), capture_output=True, text=True)


@pytest.mark.parametrize("settled", [False, True])
def test_a_closed_or_full_stream_gives_no_traceback(project, settled, own_cache):
    project.shader("a")
    if settled:
        wait_until(lambda: shell(project, "").returncode == 0 and (own_cache / "quick").exists())
    full = shell(project, "> /dev/full")
    assert (full.returncode, full.stderr.splitlines()[-1]) == (1, "dxbuild: error: No space left on device")
    closed = shell(project, ">&- <&-")
    assert (closed.returncode, "up to date" in closed.stderr) == (0, True)
    assert shell(project, "2>&-").stdout.startswith('{"ok":true')
    assert shell(project, "2> /dev/full").returncode == 1


def test_ctrl_c_on_the_quick_path_is_an_exit_status(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(quick, "replay", interrupt)
    assert main([]) == 130


@pytest.mark.parametrize("where", ["glob", "link", "--out", "--config", "-D", "target"])
def test_a_name_that_is_not_utf8_is_named(project, where):
    name = os.fsdecode(b"caf\xe9")
    project.write("fx/a.hlsl", pixel(1, "k.h"))
    project.write(f"{name}/k.h" if where == "link" else "fx/k.h", "")
    project.manifest('shader.fx = { source = "fx/*.hlsl", profile = "ps_6_0" }')
    if where == "glob":
        project.write(f"fx/{name}.hlsl", pixel())
    elif where == "link":
        (project.root / "fx/k.h").symlink_to(project.root / name / "k.h")
    arguments = [where, name] if where.startswith("-") else [name] if where == "target" else []
    for more in ([], ["--json"]):
        done = project.run(*arguments, *more)
        assert done.returncode in (1, 2)
        assert "caf\\udce9" in done.stderr
        assert "Traceback" not in done.stderr


def test_make_n_builds_nothing(project):
    project.shader("a")
    project.write("Makefile", f"all:\n\t+{' '.join(COMMAND)}\n".encode())
    for flags, built in (["-n"], False), (["--no-print-directory", "NAME=n"], True):
        subprocess.run([need("make"), *flags], cwd=project.root, env=environment(), check=True)
        assert project.out.exists() == built
