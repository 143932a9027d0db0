"""Typed parts. The fields that LLVM knows are compared with obj2yaml's in test_dump.py."""

import hashlib

import pytest

from dxbuild.container import Container
from dxbuild.container.inspection.describe import describe
from dxbuild.container.inspection.root_text import root_signature_text
from dxbuild.container.parts import features, runtime_data
from dxbuild.container.typed import decode_part, encode_part
from dxbuild.errors import ContainerError
from tests.container.samples import SAMPLES, compiled, patched, root_signature, sample


@pytest.mark.parametrize("name", SAMPLES)
def test_every_part_is_encoded_as_it_was(name):
    container = sample(name)
    for part, data in container.parts:
        assert encode_part(part, decode_part(container, part)) == data, part


def test_small_parts():
    container = sample("ps_debug")
    digest = hashlib.md5(decode_part(container, "DXIL").bitcode).digest()
    assert decode_part(container, "HASH").digest == digest
    assert decode_part(container, "ILDN").name == f"{digest.hex()}.pdb"
    assert decode_part(sample("lib_offline"), "DXIL").profile == "lib_6_x"
    version = decode_part(sample("lib_functions"), "VERS")
    assert (version.major, version.minor, version.commit_sha) == (1, 9, "21d28f72")


def test_unknown_feature_bits_are_kept():
    data = (1 << 14 | 1 << 40 | 1 << 63).to_bytes(8, "little")
    assert features.decode(data) == ("WaveOps", "UsesDerivatives", "Bit63")
    assert features.encode(features.decode(data)) == data


def test_an_edit_to_runtime_data_leaves_unknown_sections_valid():
    runtime = decode_part(sample("lib_functions"), "RDAT")
    assert runtime.other_sections
    runtime.functions[0].unmangled_name = "renamed"
    again = runtime_data.decode(runtime_data.encode(runtime))
    assert again.functions[0].unmangled_name == "renamed"
    assert again.strings == (*runtime.strings, "renamed")
    assert again.other_sections == runtime.other_sections


def test_subobjects(dxc):
    source = """GlobalRootSignature root = { "CBV(b3)" };
        TriangleHitGroup group = { "any", "closest" };
        SubobjectToExportsAssociation tie = { "root", "a;b" };
        RaytracingShaderConfig sizes = { 12, 8 };
        RaytracingPipelineConfig1 depth = { 2, RAYTRACING_PIPELINE_FLAG_SKIP_TRIANGLES };"""
    found = {each["name"]: each for each in describe(compiled(dxc, source, "lib_6_5"))["subobjects"]}
    assert found["root"]["root_signature"]["hlsl"] == "CBV(b3)"
    assert (found["group"]["any_hit"], found["group"]["closest_hit"]) == ("any", "closest")
    assert (found["tie"]["subobject"], found["tie"]["exports"]) == ("root", ("a", "b"))
    assert (found["sizes"]["max_payload_size"], found["sizes"]["max_attribute_size"]) == (12, 8)
    assert (found["depth"]["max_recursion_depth"], found["depth"]["pipeline_flags"]) == (
        2,
        ("SkipTriangles",),
    )


def test_nodes(dxc):
    source = """struct Work { uint2 pad; uint3 grid : SV_DispatchGrid; };
        [Shader("node")] [NodeLaunch("broadcasting")] [NodeMaxDispatchGrid(9, 2, 1)] [NumThreads(4, 1, 1)]
        void first(DispatchNodeInputRecord<Work> work,
            [MaxRecords(7)] [NodeID("next", 3)] EmptyNodeOutput out1) {}"""
    (node,) = describe(compiled(dxc, source, "lib_6_8"))["nodes"]
    assert node["attributes"] == {"ID": "first[0]", "NumThreads": (4, 1, 1), "MaxDispatchGrid": (9, 2, 1)}
    assert node["inputs"][0]["RecordDispatchGrid"] == {
        "byte_offset": 8,
        "components": 3,
        "component_type": "U32",
    }
    output = node["outputs"][0]
    assert (output["kind"], output["OutputID"], output["MaxRecords"]) == ("EmptyOutput", "next[3]", 7)


def test_dependencies(dxc):
    source = """void main(float2 a : A, float b : B, uint view : SV_ViewID,
        out float4 at : SV_Position, out float2 uv : UV) { at = float4(a, view + b, 1); uv = a.y; }"""
    rows = describe(compiled(dxc, source, "vs_6_1"))["dependencies"]
    assert [(row["output"], row["view_id"], row["inputs"]) for row in rows] == [
        ("SV_Position.x", False, ["A.x"]),
        ("SV_Position.y", False, ["A.y"]),
        ("SV_Position.z", True, ["B.x"]),
        ("UV.xy", False, ["A.y"]),
    ]


EVERY_OPTION = """RootFlags(CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED | SAMPLER_HEAP_DIRECTLY_INDEXED
    | ALLOW_STREAM_OUTPUT | DENY_MESH_SHADER_ROOT_ACCESS),
    UAV(u1, space=4, flags=DATA_VOLATILE, visibility=SHADER_VISIBILITY_MESH),
    DescriptorTable(SRV(t0, flags=DESCRIPTORS_STATIC_KEEPING_BUFFER_BOUNDS_CHECKS)),
    StaticSampler(s1, filter=FILTER_MAXIMUM_MIN_LINEAR_MAG_POINT_MIP_LINEAR,
    addressV=TEXTURE_ADDRESS_MIRROR_ONCE,
    mipLODBias=-0.00001, maxAnisotropy=3, comparisonFunc=COMPARISON_NOT_EQUAL, minLOD=0.3, maxLOD=1e20,
    borderColor=STATIC_BORDER_COLOR_OPAQUE_BLACK_UINT, space=2)"""


def test_dxc_compiles_our_root_signature_text_to_the_same_bytes(dxc):
    containers = [sample(name) for name in ("rootsig_1_0", "rootsig_1_1", "ps_rootsig")]
    for container in (*containers, Container.parse(root_signature(dxc, EVERY_OPTION))):
        root = decode_part(container, "RTS0")
        again = root_signature(dxc, root_signature_text(root), f"1_{root.version - 1}")
        assert Container.parse(again)["RTS0"] == container["RTS0"]


@pytest.mark.parametrize(
    ("name", "part", "offset"),
    [
        ("ps_basic", "ISG1", 0),
        ("ps_basic", "ISG1", 12),
        ("ps_basic", "PSV0", 0),
        ("ps_basic", "PSV0", 56),
        ("ps_basic", "DXIL", 20),
        ("rootsig_1_1", "RTS0", 4),
        ("rootsig_1_1", "RTS0", 12),
        ("lib_functions", "RDAT", 4),
        ("lib_functions", "VERS", 12),
    ],
)
def test_an_impossible_count_names_its_part_and_offset(name, part, offset):
    container = sample(name)
    container[part] = patched(container[part], offset, 0xFFFFFFF0)
    with pytest.raises(ContainerError, match=f"part {part}, offset 0x"):
        decode_part(container, part)


def test_records_that_share_one_huge_name_are_refused():
    count, start = 2000, 8 + 32 * 2000
    record = patched(bytes(32), 4, start)
    part = patched(patched(bytes(8), 0, count), 4, 8) + record * count + b"A" * 100_000 + b"\0"
    with pytest.raises(ContainerError, match="unfold"):
        decode_part(Container([("ISG1", part)]), "ISG1")
