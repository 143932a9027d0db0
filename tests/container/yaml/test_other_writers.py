"""Containers that LLVM wrote, or that are laid out otherwise than DXC's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dxbuild.container import Container
from dxbuild.container.envelope import with_size
from dxbuild.container.inspection.describe import describe
from dxbuild.container.parts.layout import pack_words
from dxbuild.container.typed import decode_part, encode_part
from dxbuild.container.verify import verify
from dxbuild.container.yaml.assemble import assemble
from dxbuild.container.yaml.dump import dump
from dxbuild.errors import ContainerError
from tests.container import llvm_yaml
from tests.container.samples import SAMPLES, patched, sample

ROOT_SIGNATURE = """--- !dxcontainer
Header: {Hash: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], Version: {Major: 1, Minor: 0}, PartCount: 1}
Parts:
- Name: RTS0
  Size: 160
  RootSignature:
    Version: 3
    NumRootParameters: 1
    NumStaticSamplers: 2
    Parameters:
    - ParameterType: SRV
      ShaderVisibility: All
      Descriptor: {ShaderRegister: 1, RegisterSpace: 0, DATA_STATIC: true}
    Samplers:
    - {ShaderRegister: 2, RegisterSpace: 0, ShaderVisibility: All, SAMPLER_FLAG_UINT_BORDER_COLOR: true}
    - {ShaderRegister: 3, RegisterSpace: 0, ShaderVisibility: All}
"""


def dumped_as_fields(data):
    text = dump(data)
    assert " Bytes:" not in text
    assert assemble(text) == (data, [])
    return text


@pytest.mark.linux
@pytest.mark.parametrize(
    "name", ["ps_rootsig", "ps_debug", "gs_streams", "hs_quad", "ms_triangle", "lib_nodes"]
)
def test_what_went_through_llvm_is_dumped_as_fields(name):
    data = llvm_yaml.run("yaml2obj", llvm_yaml.run("obj2yaml", SAMPLES[name]).stdout).stdout
    text = dumped_as_fields(data)
    assert "Stored:" not in text
    assert llvm_yaml.disagreements(data, llvm_yaml.run("obj2yaml", data).stdout) == {}
    assert llvm_yaml.run("yaml2obj", text.encode()).stdout == data


@pytest.mark.linux
def test_root_signature_1_2_is_llvms():
    data = llvm_yaml.run("yaml2obj", ROOT_SIGNATURE.encode()).stdout
    assert assemble(ROOT_SIGNATURE) == (data, [])
    assert llvm_yaml.run("yaml2obj", dump(data).encode()).stdout == data


def test_root_signature_1_2_is_dumped_and_shown():
    data = assemble(ROOT_SIGNATURE).data
    assert "SAMPLER_FLAG_UINT_BORDER_COLOR: true" in dumped_as_fields(data)
    assert describe(data)["root_signature"] == {
        "version": "1.2",
        "hlsl": "SRV(t1, flags=DATA_STATIC),\nStaticSampler(s2, flags=UINT_BORDER_COLOR),\nStaticSampler(s3)",
    }


def test_flags_that_a_version_lacks_are_ignored_with_a_warning():
    data, warnings = assemble(ROOT_SIGNATURE.replace("Version: 3", "Version: 1"))
    assert [warning.split()[0] for warning in warnings] == ["DATA_STATIC", "SAMPLER_FLAG_UINT_BORDER_COLOR"]
    assert len(decode_part(Container.parse(data), "RTS0").samplers) == 2


def with_the_sampler_first():
    """A root signature whose sampler comes before its parameter, with a stray word between."""
    root = decode_part(sample("rootsig_1_1"), "RTS0")
    root.parameters, root.samplers = (), root.samplers[:1]
    sampler = encode_part("RTS0", root)[24:]
    header, parameter = pack_words([2, 1, 80, 1, 24, 0]), pack_words([1, 0, 92, 7, 0, 4])
    return Container([("RTS0", header + sampler + b"\xab" * 4 + parameter)]).to_bytes()


def test_another_order_lasts_until_the_part_is_edited():
    text = dumped_as_fields(with_the_sampler_first())
    data, (warning,) = assemble(text.replace("Num32BitValues: 4", "Num32BitValues: 5"))
    assert "was edited" in warning
    edited, old = (decode_part(Container.parse(each), "RTS0") for each in (data, with_the_sampler_first()))
    assert (edited.parameters[0].constants.count, edited.samplers) == (5, old.samplers)


def test_padding_lasts_through_an_edit():
    container = sample("ps_basic")
    container["PSV0"] += bytes(10)
    text = dumped_as_fields(container.to_bytes()).replace("EntryName: main", "EntryName: mine")
    assert Container.parse(assemble(text).data)["PSV0"] == container["PSV0"].replace(b"main", b"mine")


def test_bitcode_may_start_later_in_its_part():
    container = sample("ps_basic")
    program = container["DXIL"]
    header = patched(patched(program[:24], 16, 24), 4, len(program) // 4 + 2)
    container["DXIL"] = header + bytes(8) + program[24:]
    assert "Stored:" not in dumped_as_fields(container.to_bytes())


def test_a_debug_name_may_count_its_nul():
    data = Container([("ILDN", b"\0\0\6\0a.pdb\0\0\0")]).to_bytes()
    assert 'DebugName: "a.pdb"' in dumped_as_fields(data)


def test_a_header_may_claim_more_than_the_parts_take():
    dumped_as_fields(with_size(SAMPLES["ps_basic"], 100_000))
    with pytest.raises(ContainerError, match="the header claims"):
        dump(SAMPLES["ps_basic"][:-4])


def test_dependency_tables_that_are_cut_short_are_dumped_but_fail_verification():
    container = sample("hs_quad")
    container["PSV0"] = container["PSV0"][:-8]
    text = dumped_as_fields(container.to_bytes())
    assert "part PSV0 is cut short" in verify(container.to_bytes())[0].detail
    assert describe(container.to_bytes())["stage"] == "Hull"
    assert any("the vector counts call for" in each for each in assemble(text.partition("...")[0]).warnings)
    with pytest.raises(ContainerError, match="the vector counts call for"):
        assemble(text.replace("IrregularTables: true", "IrregularTables: false"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Size: 104\n    Diff", "Size: 4000000000\n    Diff", "at most"),
        ("- Offset: 8", "- Offset: 900", "past"),
    ],
)
def test_a_stored_layout_is_bounded(old, new, message):
    with pytest.raises(ContainerError, match=message):
        assemble(dump(with_the_sampler_first()).replace(old, new))


@settings(max_examples=40)
@given(st.sampled_from(["SFI0", "ISG1", "PSV0", "RTS0", "HASH", "DXIL"]), st.binary(min_size=1, max_size=40))
def test_whatever_follows_a_parts_fields_is_kept(name, tail):
    container = sample("ps_rootsig")
    del container["STAT"]
    container[name] += tail
    dumped_as_fields(container.to_bytes())
