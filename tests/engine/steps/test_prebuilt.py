"""A shader that was compiled elsewhere, as a target's source."""

import pytest

from dxbuild.container import Container, DigestState, digest_state, sign
from tests.hooks.writing import add_plugin
from tests.projects import Project
from tests.tools import VECTORS


@pytest.fixture
def compiled(project, tmp_path):
    """One pixel shader, by its extension."""
    other = Project(tmp_path / "other", project.pool)
    other.shader("a", extra='formats = ["dxil", "spirv"]')
    other.build()
    return {extension: other.read(f"a.{extension}") for extension in ("dxil", "spv")}


def unsigned(data):
    return data[:4] + bytes(16) + data[20:]


def test_prebuilt_shaders_pass_through_plugins_into_the_pack(project, compiled):
    project.write("a.dxil", unsigned(compiled["dxil"]))
    project.write("b.spv", compiled["spv"])
    project.manifest('[shader.a]\nsource = "a.dxil"\n[shader.b]\nsource = "b.spv"\n[plugin.pack]\n')
    add_plugin(project, "def dxbuild_transform(data): return data + b'tail'", 'targets = ["b"]')
    assert project.build().ran == set()
    assert (project.read("a.dxil"), project.read("b.spv")) == (compiled["dxil"], compiled["spv"] + b"tail")
    assert project.read("a.dxil") in project.read("shaders.pack")
    assert project.read("b.spv") in project.read("shaders.pack")


def test_a_signed_shader_of_a_newer_compiler_is_taken_as_it_is(project):
    data = project.write("a.dxil", (VECTORS / "signed/cs_sm69.dxil").read_bytes()).read_bytes()
    project.manifest('[shader.a]\nsource = "a.dxil"')
    project.build()
    assert project.read("a.dxil") == data


def test_a_preview_shader_keeps_its_marker_through_plugins(project, compiled):
    project.write("a.dxil", compiled["dxil"][:4] + b"\2" * 16 + compiled["dxil"][20:])
    project.manifest('[shader.a]\nsource = "a.dxil"\n[plugin.strip]\n')
    rebuilds = "return dxbuild.Container([*dxbuild.Container.parse(data).parts]).to_bytes()"
    add_plugin(project, f"def dxbuild_transform(data): {rebuilds}")
    project.build()
    assert "STAT" not in Container.parse(project.read("a.dxil"))
    assert digest_state(project.read("a.dxil")) == DigestState.PREVIEW_BYPASS


def test_a_wrong_file_is_refused_by_its_name(project, compiled):
    dxil, spirv = compiled["dxil"], compiled["spv"]
    for name, data, extra, complaint in [
        ("a.dxil", spirv, "", "it is SPIR-V"),
        ("a.spv", dxil, "", "it is a DXIL container"),
        ("a.spv", spirv[:-6], "", "cut short"),
        ("a.dxil", dxil.replace(b"PSV0", b"PSV1"), "", "has changed since it was signed"),
        ("a.dxil", unsigned(dxil).replace(b"PSV0", b"PSV1"), "", "the validator rejects"),
        ("a.dxil", sign(Container([]).to_bytes()), "", "holds no shader"),
        ("a.dxil", dxil, 'profile = "vs_6_0"', "this is a ps_6_0 shader"),
        ("a.spv", b"version https://git-lfs.github.com/spec/v1\n", "", "LFS"),
    ]:
        project.write(name, data)
        project.manifest(f'[shader.a]\nsource = "{name}"\n{extra}')
        (error,) = project.fail().diagnostics
        assert (error.file, complaint in error.message) == (name, True), error.message
