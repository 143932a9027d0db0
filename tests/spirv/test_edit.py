import pytest

from dxbuild.errors import ContainerError
from dxbuild.spirv import edit
from dxbuild.spirv.reflection import reflect
from dxbuild.spirv.sources import embedded_sources
from dxbuild.spirv.stats import instruction_counts
from tests.spirv.samples import BUFFERS, GLSL, VULKAN, from_glsl, spirv, tool

DEBUG_FLAGS = ["-Zi", "-fspv-debug=vulkan-with-source", "-fspv-debug=rich-with-source"]


@pytest.mark.parametrize("flag", DEBUG_FLAGS)
def test_debug_information_goes_and_names_stay(dxc, flag):
    data = spirv(dxc, VULKAN, "ps_6_0", flag)
    stripped = edit.strip(data, ["debug"])
    for secret in (b"SubpassLoad", b"shader.hlsl", b"DebugInfo", b"non_semantic"):
        assert secret not in stripped
    assert embedded_sources(data) and not embedded_sources(stripped)
    assert reflect(stripped).bindings == reflect(data).bindings
    assert instruction_counts(stripped) == instruction_counts(data)
    assert edit.strip(stripped, ["debug"]) == stripped


@pytest.mark.linux
@pytest.mark.parametrize("flag", DEBUG_FLAGS)
def test_what_is_left_is_valid(dxc, flag):
    data = spirv(dxc, VULKAN, "ps_6_0", flag, "-fspv-reflect")
    for kinds in (["debug"], ["debug", "reflection"]):
        tool("spirv-val", edit.strip(data, kinds), "--target-env", "vulkan1.0")


@pytest.mark.linux
def test_glslangs_debug_information_goes_too(tmp_path):
    data = from_glsl(tmp_path, GLSL.replace("[LIGHTS]", "[3]"), "comp", "-g")
    assert b"imageAtomicAdd" in data
    assert b"imageAtomicAdd" not in edit.strip(data)
    tool("spirv-val", edit.strip(data))


@pytest.mark.linux
def test_it_removes_what_spirv_opt_does(dxc):
    data = spirv(dxc, BUFFERS, "ps_6_0", "-Zi", "-fspv-reflect")
    theirs = tool("spirv-opt", data, "--strip-debug", "--strip-nonsemantic", "-o", "-")
    # spirv-opt leaves the link from a buffer to its counter, though it removes the extension for that.
    lines = [line for line in tool("spirv-dis", theirs, "--raw-id").splitlines() if b"Counter" not in line]
    assert tool("spirv-dis", edit.strip(data), "--raw-id").splitlines() == lines


def test_reflection_goes_with_its_extensions(dxc):
    stripped = edit.strip(spirv(dxc, BUFFERS, "ps_6_0", "-fspv-reflect"), ["reflection"])
    assert stripped.count(b"GOOGLE") == stripped.count(b"weights") == stripped.count(b"TURN") == 0


@pytest.mark.linux
def test_printf_stays(dxc):
    source = '[numthreads(1, 1, 1)] void main() { printf("frame %d", 1); }'
    stripped = edit.strip(spirv(dxc, source, "cs_6_0", "-fspv-debug=vulkan-with-source"))
    assert b"frame %d" in stripped
    assert b"numthreads" not in stripped
    tool("spirv-val", stripped)


def test_a_kind_that_only_dxil_has_is_refused(dxc):
    with pytest.raises(ContainerError, match="'private' cannot be stripped from SPIR-V"):
        edit.strip(spirv(dxc, VULKAN), ["private"])
