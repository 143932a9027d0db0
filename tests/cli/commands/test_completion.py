import subprocess

import pytest

from dxbuild.cli.dispatch import dispatch
from tests.tools import need


@pytest.mark.linux
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("dxbuild wat", "watch"),
        ("dxbuild build --dep", "--depfile"),
        ("dxbuild container veri", "verify"),
        ("dxbuild init --from gam", "game.vcxproj"),
        ("dxbuild --conf", "--config"),
    ],
)
def test_bash_completes(tmp_path, capsys, typed, offered):
    assert dispatch(["completion", "bash"]) == 0
    (tmp_path / "game.vcxproj").touch()
    press_tab = f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}; _shtab_dxbuild; echo ${{COMPREPLY[@]}}"
    script = f"{capsys.readouterr().out}\n{press_tab}"
    done = subprocess.run([need("bash")], input=script, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == [offered]


@pytest.mark.parametrize("shell", ["zsh", "tcsh"])
def test_other_shells_get_the_commands(capsys, shell):
    assert dispatch(["completion", shell]) == 0
    assert "toolchain" in capsys.readouterr().out
