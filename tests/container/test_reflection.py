import pytest

from dxbuild.container import Container
from dxbuild.container.reflection import reflect
from dxbuild.errors import ContainerError
from tests.container import d3d_reflection
from tests.container.samples import SAMPLES, compiled, sample

# DXC 1.8 refuses shader model 6.9.
COMPARABLE = [name for name in SAMPLES if not name.startswith("rootsig") and name != "cs_sm69"]
LAYOUTS = """struct Inner { min16float2 small; bool flag; double wide; row_major float3x2 rows[2]; };
    struct Bits { uint low : 3; int high : 9; uint whole; };
    struct Outer { float pad; Inner inner[2]; Bits bits; float1x4 thin;
        column_major double3x3 big; uint64_t3 ids; };
    cbuffer Constants { Outer outer; float4 unread; }
    StructuredBuffer<Outer> elements; ConstantBuffer<Inner> many[2]; tbuffer Table { float3 row[2]; }
    [shader("pixel")] float4 main(uint i : I) : SV_Target {
        return outer.inner[i].rows[1][2].x + elements[i].pad + many[i].flag + row[i].x;
    }"""


def assert_agrees_with_dxc(dxc, data):
    reflection = reflect(data)
    theirs = d3d_reflection.theirs(dxc, data, library=reflection.stage == "Library")
    assert d3d_reflection.ours(reflection) == theirs


def members(reflection, binding):
    return next(each for each in reflection.bindings if each.name == binding).layout.members


@pytest.mark.parametrize("name", COMPARABLE)
def test_a_sample_agrees_with_dxc(dxc, name):
    assert_agrees_with_dxc(dxc, SAMPLES[name])
    assert reflect(SAMPLES[name]).complete == (name != "ps_stripped")


@pytest.mark.parametrize(
    "target", [["ps_6_0"], ["ps_6_6", "-enable-16bit-types"], ["ps_6_6", "-Zpr"], ["lib_6_6"]]
)
def test_hard_layouts_agree_with_dxc(dxc, target):
    assert_agrees_with_dxc(dxc, compiled(dxc, LAYOUTS, *target))


def test_what_direct3d_does_not_tell(dxc):
    reflection = reflect(compiled(dxc, LAYOUTS))
    outer, unread = members(reflection, "Constants")
    assert (outer.type, outer.used, unread.used) == ("Outer", True, False)
    for root, strides in ((outer, (48, 16)), (members(reflection, "elements")[0], (24, 8))):
        rows = root.members[1].members[3]
        assert (rows.array, rows.array_stride, rows.matrix_stride) == ((2,), *strides)
    bits = [(each.name, each.type, each.bit_offset, each.bit_width) for each in outer.members[2].members]
    assert bits == [("low", "uint", 0, 3), ("high", "int", 3, 9), ("whole", "uint", None, None)]
    assert {each.name: each.array for each in members(reflect(SAMPLES["ps_cbuffers"]), "Nested")}["grid"] == (
        2,
        3,
    )


def test_bindings():
    found = {each.name: each for each in reflect(SAMPLES["ps_resources"]).bindings}
    assert (found["unbounded"].space, found["unbounded"].count) == (1, None)
    assert (found["tex3d"].element_type, found["tex2dMs"].sample_count) == ("unorm float4", 4)
    assert (found["compare"].kind, found["counted"].flags) == ("SamplerComparison", ("Counter",))


@pytest.mark.parametrize("flags", [[], ["-enable-16bit-types"]])
def test_a_linked_shader(dxc, flags):
    def linked(*arguments):
        return dxc.link(
            {"library": compiled(dxc, LAYOUTS, "lib_6_7", *flags, *arguments)}, "main", "ps_6_7"
        ).data

    assert "the layout of 'Constants'" in reflect(linked()).missing, "DXC's linker reads only the DXIL part"
    reflection, direct = (
        reflect(linked("-Qkeep_reflect_in_dxil")),
        reflect(compiled(dxc, LAYOUTS, "ps_6_7", *flags)),
    )
    assert reflection.complete
    assert {each.name: each.layout for each in reflection.bindings} == {
        each.name: each.layout for each in direct.bindings
    }


def test_entry_points_of_a_library(dxc):
    source = """RWBuffer<uint> sink; uint elsewhere();
        [shader("compute")] [numthreads(8, 4, 2)] void fill() { sink[0] = elsewhere(); }
        [shader("pixel")] float4 shade(float2 uv : UV3) : SV_Target { return uv.x; }"""
    functions = {each.name: each for each in reflect(compiled(dxc, source, "lib_6_3")).functions}
    fill, (uv,) = functions["fill"], functions["shade"].inputs
    assert (fill.stage, fill.thread_group_size, fill.resources) == ("Compute", (8, 4, 2), ("sink",))
    assert "elsewhere" in fill.unresolved_calls[0]
    assert (uv.semantic, uv.index, uv.mask, uv.scalar) == ("UV", 3, "xy", "float")


@pytest.mark.parametrize("profile", ["ps_6_0", "lib_6_6"])
def test_a_stripped_layout_is_never_shown_as_empty(dxc, profile):
    reflection = reflect(compiled(dxc, LAYOUTS, profile, "-Qstrip_reflect"))
    assert not reflection.complete
    assert "layout" in " ".join(reflection.missing)
    assert [each.layout.members for each in reflection.bindings] == [None] * 4


def test_embedded_debug_information_stands_in_for_stripped_reflection(dxc):
    container = Container.parse(compiled(dxc, LAYOUTS, "ps_6_0", "-Zi", "-Qembed_debug"))
    whole = reflect(container)
    del container["STAT"]
    assert members(reflect(container), "many") == members(whole, "many")
    assert reflect(container).missing == ("the bit fields of 'Constants'", "the bit fields of 'elements'")


def test_a_root_signature_has_nothing_to_reflect():
    with pytest.raises(ContainerError, match="no DXIL part"):
        reflect(sample("rootsig_1_1"))
