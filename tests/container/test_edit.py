import pytest

from dxbuild.container import Container, edit, sign
from dxbuild.container.envelope import PREVIEW_BYPASS, with_digest
from dxbuild.errors import ContainerError
from tests.container.samples import SAMPLES, compiled, root_signature, sample

SHADER = """Texture2D maps[3] : register(t2, space1); Texture2D rest[] : register(t0, space2);
    RWStructuredBuffer<uint> counted : register(u1); SamplerState nearest : register(s0); float2 uv;
    float4 main() : SV_Target {
        uint i = counted.IncrementCounter();
        return maps[i].Sample(nearest, uv) + rest[i][uv];
    }"""
FITS = """RootConstants(num32BitConstants=2, b0),
    DescriptorTable(SRV(t2, numDescriptors=3, space=1), UAV(u1)),
    DescriptorTable(SRV(t0, space=2)), StaticSampler(s0)"""


def test_strip_gives_what_dxc_gives():
    container = sample("ps_rootsig")
    assert edit.strip(container, ["reflection", "root-signature", "debug", "private"]) == ["RTS0", "STAT"]
    assert sign(container.to_bytes()) == SAMPLES["ps_stripped"]


def test_stripping_debug_keeps_the_way_to_the_pdb():
    container = sample("ps_debug")
    edit.strip(container, ["debug"])
    assert b"SV_Target" in container["OSG1"] and "ILDB" not in container
    assert edit.debug_name(container) == edit.shader_hash(container).hex() + ".pdb"
    assert edit.debug_name(sample("ps_basic")) is None


def test_an_unknown_kind_strips_nothing():
    container = sample("ps_debug")
    with pytest.raises(ContainerError, match="'reflect' cannot be stripped"):
        edit.strip(container, ["debug", "reflect"])
    assert "ILDB" in container


def test_inserted_hash_is_dxcs():
    container = sample("ps_basic")
    del container["HASH"]
    assert edit.shader_hash(container) == sample("ps_basic")["HASH"][4:]
    edit.insert_hash(container)
    assert container.to_bytes() == SAMPLES["ps_basic"]


def test_a_hash_of_the_source_is_kept():
    container = sample("ps_debug_zss")
    edit.insert_hash(container)
    assert container.to_bytes() == SAMPLES["ps_debug_zss"]


def test_attaching_gives_what_the_attribute_gives():
    container = sample("ps_rootsig")
    del container["RTS0"]
    edit.attach_root_signature(container, SAMPLES["ps_rootsig"])
    assert container.to_bytes() == SAMPLES["ps_rootsig"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("", "", None),
        ("Sampler(s0)", "Sampler(s0, visibility=SHADER_VISIBILITY_PIXEL)", None),
        ("Sampler(s0)", "Sampler(s0, visibility=SHADER_VISIBILITY_VERTEX)", "s0 is not covered"),
        ("numDescriptors=3", "numDescriptors=2", "t2-t4, space1 is not covered"),
        ("numDescriptors=3, space=1)", "numDescriptors=2, space=1), SRV(t4, space=1)", "t2-t4, space1"),
        ("b0", "b1", "b0 is not covered"),
        (", UAV(u1)),", "), UAV(u1),", "u1 is typed or has a counter"),
        ("DescriptorTable(SRV(t0, space=2))", "SRV(t0, space=2)", "t0-, space2 is typed"),
        ("RootC", "RootFlags(DENY_PIXEL_SHADER_ROOT_ACCESS), RootC", "DENY_PIXEL_SHADER_ROOT_ACCESS"),
    ],
)
def test_our_verdict_on_a_root_signature_is_the_validators(dxc, old, new, problem):
    container = Container.parse(compiled(dxc, SHADER))
    root, forced = root_signature(dxc, FITS.replace(old, new)), container.copy()
    forced["RTS0"] = Container.parse(root)["RTS0"]
    assert dxc.validate(forced.to_bytes()).ok == (problem is None)
    if problem is None:
        edit.attach_root_signature(container, root)
        assert container == forced
    else:
        with pytest.raises(ContainerError, match=problem):
            edit.attach_root_signature(container, root)
        assert "RTS0" not in container


def test_what_cannot_be_attached():
    with pytest.raises(ContainerError, match="only a DXIL shader"):
        edit.attach_root_signature(sample("lib_functions"), sample("rootsig_1_1"))
    for source in (SAMPLES["ps_basic"], b'#define ROOT "CBV(b0)"'):
        with pytest.raises(ContainerError, match="no compiled root signature"):
            edit.attach_root_signature(sample("ps_basic"), source)


@pytest.mark.parametrize(
    ("flags", "missing"),
    [
        ("0", ["CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED", "SAMPLER_HEAP_DIRECTLY_INDEXED"]),
        ("CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED", ["SAMPLER_HEAP_DIRECTLY_INDEXED"]),
        ("CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED | SAMPLER_HEAP_DIRECTLY_INDEXED", []),
    ],
)
def test_a_root_signature_must_allow_the_heaps_that_the_shader_indexes(dxc, flags, missing):
    source = """float4 main() : SV_Target {
        Texture2D image = ResourceDescriptorHeap[3]; SamplerState how = SamplerDescriptorHeap[1];
        return image.Sample(how, 0);
    }"""
    container = Container.parse(compiled(dxc, source, "ps_6_6"))
    root = edit.root_signature_part(root_signature(dxc, f"RootFlags({flags})"))
    problems = edit.root_signature_problems(container, root)
    assert [problem.partition("RootFlags(")[2].rstrip(")") for problem in problems] == missing
    if missing:
        with pytest.raises(ContainerError, match=missing[0]):
            edit.attach_root_signature(container, root)


def test_a_preview_shader_keeps_its_marker_through_edits_and_signing():
    preview = with_digest(SAMPLES["ps_rootsig"], PREVIEW_BYPASS)
    container = Container.parse(preview).copy()
    edit.strip(container, ["reflection", "root-signature"])
    expected = with_digest(SAMPLES["ps_stripped"], PREVIEW_BYPASS)
    assert container.to_bytes() == sign(container.to_bytes()) == expected
    made_anew = Container(container.parts).to_bytes()
    assert sign(made_anew, like=preview) == expected
    assert sign(made_anew, like=SAMPLES["ps_rootsig"]) == SAMPLES["ps_stripped"]
