import struct

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dxbuild.container import reflection as dxil
from dxbuild.errors import ContainerError
from dxbuild.spirv import checks, edit, is_spirv, stats
from dxbuild.spirv.reflection import reflect
from tests.container.samples import SAMPLES, compiled
from tests.spirv import cross
from tests.spirv.samples import BUFFERS, GEOMETRY, GLSL, HULL, RAYS, VULKAN, from_glsl, spirv, tool


@pytest.fixture(scope="module")
def buffers(dxc):
    return spirv(dxc, BUFFERS)


def rows(parameters):
    return [(row.semantic, row.index, row.register, row.scalar, row.mask) for row in parameters]


@pytest.mark.linux
@pytest.mark.parametrize(
    "case",
    [
        (BUFFERS, "ps_6_0"),
        (BUFFERS, "ps_6_0", "-fvk-use-dx-layout", "-fspv-reflect"),
        (BUFFERS, "ps_6_0", "-fvk-use-scalar-layout", "-fspv-target-env=vulkan1.3"),
        (VULKAN, "ps_6_0"),
        (GEOMETRY, "gs_6_0"),
        (HULL, "hs_6_0"),
        (RAYS, "lib_6_3", "-fspv-target-env=vulkan1.2"),
    ],
)
def test_it_agrees_with_spirv_cross(dxc, case):
    data = spirv(dxc, *case)
    cross.assert_agrees(data, reflect(data))


@pytest.mark.linux
def test_glsl(tmp_path):
    data = from_glsl(tmp_path, GLSL)
    reflected = reflect(data)
    cross.assert_agrees(data, reflected)
    assert (reflected.stage, reflected.thread_group_size) == ("Compute", (1, 4, 1))
    assert reflected.features == ("Doubles",)
    by_name = {each.name: each for each in reflected.bindings}
    assert by_name["Scene"].layout.members[2].array == (3,)
    assert by_name["particles"].kind == "StorageBuffer"
    assert by_name["particles"].layout.members[1].array == (0,)
    assert by_name["picture"].descriptor_type == "COMBINED_IMAGE_SAMPLER"
    assert (by_name["counts"].used_by, by_name["unused"].used_by) == (("main",), ())
    assert checks.colliding_bindings(reflected) == []


@pytest.mark.linux
def test_blocks_components_and_doubles_take_locations_as_in_vulkan(tmp_path):
    source = """#version 450
    layout(location = 0) in dvec3 wide;
    layout(location = 2, component = 2) in vec2 packed;
    layout(location = 4) out Block { mat2 turn; float last; } block;
    void main() { block.last = float(wide.x) + packed.x; gl_Position = vec4(0); }"""
    reflected = reflect(from_glsl(tmp_path, source, "vert"))
    assert [(row.register, row.mask) for row in reflected.inputs] == [(0, "xyzw"), (1, "xy"), (2, "zw")]
    located = [(row.name, row.register) for row in reflected.outputs if not row.built_in]
    assert located == [("block.turn", 4), ("block.turn", 5), ("block.last", 6)]
    assert "Position" in [row.system_value for row in reflected.outputs]


def test_with_direct3ds_layout_it_equals_dxils_reflection(dxc):
    def common(reflected):
        described = {}
        for each in reflected.bindings:
            for member in each.layout.members if each.layout else ():
                member.used = None
            place = each.space, each.register, each.count
            described[each.name] = each.register_class, each.kind, place, each.flags, each.layout
        return described

    ours = common(reflect(spirv(dxc, BUFFERS, "ps_6_0", "-fvk-use-dx-layout")))
    assert ours.pop("counter.var.counted")[:2] == ("UAV", "Counter")
    assert ours == common(dxil.reflect(compiled(dxc, BUFFERS)))


def test_vulkans_own_layout_is_reported_as_it_is(dxc):
    source = "cbuffer Tone { float weights[2]; float gain; }; float4 main() : SV_Target { return gain; }"
    (tone,) = reflect(spirv(dxc, source)).bindings
    assert [(member.name, member.offset) for member in tone.layout.members] == [("weights", 0), ("gain", 32)]


def test_inputs_and_outputs_have_their_semantics_and_locations(buffers):
    reflected = reflect(buffers)
    assert (reflected.stage, reflected.entry, reflected.profile) == ("Pixel", "main", "spirv_1_0")
    assert rows(reflected.inputs) == [
        ("UV", 0, 0, "float", "xy"),
        ("TURN", 1, 1, "float", "xy"),
        ("TURN", 2, 2, "float", "xy"),
        ("SV_Position", 0, None, "float", "xyzw"),
        ("SV_PrimitiveID", 0, None, "uint", "x"),
    ]
    assert rows(reflected.outputs) == [
        ("SV_Target", 1, 1, "float", "xyzw"),
        ("SV_Depth", 0, None, "float", "x"),
    ]


def test_an_array_of_vertices_takes_the_locations_of_one(dxc):
    geometry = reflect(spirv(dxc, GEOMETRY, "gs_6_0"))
    expected = [("UV", 0, 0, "float", "xy"), ("UV", 1, 1, "float", "xy")]
    assert rows(geometry.inputs)[1:] == rows(geometry.outputs)[1:] == expected
    hull = reflect(spirv(dxc, HULL, "hs_6_0"))
    assert rows(hull.outputs) == [("AT", 0, 0, "float", "xyz")]
    assert [row.semantic for row in hull.patch_constants] == ["SV_TessFactor", "SV_InsideTessFactor", "EXTRA"]


def test_push_and_specialisation_constants(dxc):
    reflected = reflect(spirv(dxc, VULKAN))
    (push,) = reflected.push_constants
    assert (push.name, push.layout.size, push.layout.members[0].type) == ("push", 20, "Push")
    constants = [
        (each.id, each.name, each.scalar, each.default) for each in reflected.specialization_constants
    ]
    assert constants == [(3, "scale", "float", 1.5), (4, "enabled", "bool", True), (5, "bias", "int", -7)]


def test_ray_tracing_shaders_are_a_library(dxc):
    reflected = reflect(spirv(dxc, RAYS, "lib_6_3", "-fspv-target-env=vulkan1.2"))
    assert (reflected.stage, reflected.entry) == ("Library", None)
    assert [(each.name, each.stage, each.resources) for each in reflected.functions] == [
        ("generate", "RayGeneration", ("scene", "image")),
        ("sky", "Miss", ("record",)),
    ]
    assert [each.name for each in reflected.shader_records] == ["record"]


def test_a_module_without_names_says_so_and_keeps_its_numbers(buffers):
    whole, bare = reflect(buffers), reflect(edit.strip(buffers))
    assert whole.complete
    assert bare.missing == ("the names of resources", "the names of buffers' members")
    assert [(each.space, each.register, each.descriptor_type) for each in bare.bindings] == [
        (each.space, each.register, each.descriptor_type) for each in whole.bindings
    ]


def test_either_byte_order_is_read(buffers):
    count = len(buffers) // 4
    swapped = struct.pack(f">{count}I", *struct.unpack(f"<{count}I", buffers))
    assert is_spirv(swapped)
    assert reflect(swapped) == reflect(buffers)
    assert edit.strip(swapped, []) == swapped


def test_what_is_not_spirv_is_named():
    with pytest.raises(ContainerError, match="it is a DXIL container"):
        reflect(next(iter(SAMPLES.values())))


def test_a_module_that_is_cut_anywhere_is_refused(dxc):
    data = spirv(dxc, GEOMETRY, "gs_6_0")
    for size in range(len(data)):
        with pytest.raises(ContainerError):
            reflect(data[:size])


@pytest.mark.linux
def test_types_that_unfold_without_end_are_refused():
    structs = "".join(f"%s{n + 1} = OpTypeStruct %s{n} %s{n}\n" for n in range(70))
    text = f"""OpCapability Linkage
        OpMemoryModel Logical GLSL450
        %s0 = OpTypeFloat 32
        {structs}
        %pointer = OpTypePointer Uniform %s70
        %variable = OpVariable %pointer Uniform"""
    with pytest.raises(ContainerError, match="nest over 64 deep"):
        reflect(tool("spirv-as", text.encode(), "-o", "-"))


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(5, 10**6), st.integers(0, 120) | st.integers(0, 2**32 - 1)), max_size=4)
)
def test_a_damaged_module_is_read_or_refused(buffers, changes):
    data = bytearray(buffers)
    for position, word in changes:
        struct.pack_into("<I", data, 4 * (position % (len(data) // 4)), word)
    try:
        msgspec.json.encode(checks.colliding_bindings(reflect(bytes(data))))
        assert len(edit.strip(bytes(data))) <= len(data)
        assert stats.instruction_counts(bytes(data))["total"] >= len(checks.files_without_text(bytes(data)))
    except ContainerError as error:
        assert error.remedy
