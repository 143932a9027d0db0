import _ctypes
import json
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from dxbuild.cache.sqlite import LocalStore
from dxbuild.errors import ToolchainError
from dxbuild.files.tracked import TrackedFiles
from dxbuild.toolchain import find
from dxbuild.toolchain.choose import Requirement, choose
from tests.tools import need

EXTRA = Path(find.extra_library())


@pytest.fixture
def chosen(tmp_path, own_cache):
    def choose_for(*wish):
        with closing(LocalStore(str(own_cache))) as store:
            return choose(Requirement(*wish), TrackedFiles(str(tmp_path)), store)

    return choose_for


def install(folder, suffix=b""):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(EXTRA, folder / find.COMPILER)
    with (folder / find.COMPILER).open("ab") as library:
        library.write(suffix)
    return str(folder / find.COMPILER)


def test_the_order(tmp_path, chosen, monkeypatch):
    named, variable, pinned = (install(tmp_path / name) for name in ("named", "variable/lib", "pinned"))
    assert chosen().library == str(EXTRA)
    assert chosen(None, "pinned").library == pinned
    monkeypatch.setenv("DXBUILD_DXC", str(tmp_path / "variable"))
    assert chosen(None, "pinned").library == variable
    assert chosen(named, "pinned").library == named


def test_installs_on_the_machine_come_last(tmp_path, chosen, monkeypatch):
    monkeypatch.setattr(find, "extra_library", lambda: None)
    for name in ("VULKAN_SDK", "CONDA_PREFIX", "PROGRAMFILES(X86)"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "tools/bin"))
    with pytest.raises(ToolchainError) as caught:
        chosen()
    assert "toolchain install" in caught.value.remedy
    install(tmp_path / "vulkan/lib")
    monkeypatch.setenv("VULKAN_SDK", str(tmp_path / "vulkan"))
    assert chosen().origin == "Vulkan SDK"
    install(tmp_path / "tools/lib")
    (tmp_path / "tools/bin").mkdir()
    (tmp_path / "tools/bin" / ("dxc.exe" if find.WINDOWS else "dxc")).touch()
    assert chosen().origin == "beside dxc on PATH"


def test_a_version_must_match(chosen):
    assert (
        chosen(None, None, find.EXTRA.release).library == chosen(None, None, find.EXTRA.release[:3]).library
    )
    for wish in ((None, None, find.EXTRA.release[:-1]), (str(EXTRA), None, "1.7")):
        with pytest.raises(ToolchainError, match="the manifest asks for"):
            chosen(*wish)


def test_probing_finds_what_is_pinned_for_the_extra(tmp_path, chosen):
    assert chosen(install(tmp_path, b"another build")).abilities == find.EXTRA.abilities


def test_what_is_not_dxc_is_refused(tmp_path, chosen):
    (tmp_path / "text").write_text("not a library")
    other = getattr(_ctypes, "__file__", None) or shutil.which("ld.so") or "/lib/x86_64-linux-gnu/libm.so.6"
    for path, said in [
        ("absent", "does not exist"),
        (".", "has no"),
        ("text", "not a library for this"),
        (other, "not"),
    ]:
        with pytest.raises(ToolchainError, match=said):
            chosen(str(tmp_path / path))


@pytest.mark.linux
@pytest.mark.parametrize(
    ("body", "said"), [("return 0x80040154;", "too old"), ("return *(volatile int *)0;", "crashed")]
)
def test_an_old_or_broken_dxc_is_refused(tmp_path, chosen, body, said):
    source = f"int DxcCreateInstance(void) {{ {body} }}"
    subprocess.run(
        [need("gcc"), "-shared", "-xc", "-", "-o", tmp_path / "old.so"], input=source, text=True, check=True
    )
    with pytest.raises(ToolchainError, match=said):
        chosen(str(tmp_path / "old.so"))


def test_the_compilers_content_is_an_input_and_its_place_is_not(project, tmp_path):
    project.shader("a")
    project.build()
    assert project.build(dxc=install(tmp_path / "copy")).ran == set()
    assert project.build(dxc=install(tmp_path / "copy", b"patched")).ran == {"a"}


@pytest.mark.linux
def test_a_validator_beside_an_old_compiler_is_part_of_its_identity(tmp_path, chosen):
    alone = chosen(library := install(tmp_path))
    (tmp_path / find.VALIDATOR).write_bytes(EXTRA.read_bytes()[:64])
    assert chosen(library).digest != alone.digest


def test_the_command_shows_the_choice_and_the_rest(project, tmp_path):
    shown = json.loads(project.run("toolchain", "--json", DXBUILD_DXC=(library := install(tmp_path))).stdout)
    assert (shown["chosen"]["library"], shown["others"][0]["library"]) == (library, str(EXTRA))
    refused = project.run("toolchain", DXBUILD_DXC=os.devnull + "x")
    assert (refused.returncode, "does not exist" in refused.stderr) == (2, True)
