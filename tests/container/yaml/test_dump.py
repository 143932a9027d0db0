"""`dump` and `assemble`."""

import hashlib

import pytest

from dxbuild.container import Container, DigestState, digest_state, sign
from dxbuild.container.edit import bitcode_hash, shader_hash
from dxbuild.container.envelope import join, with_digest
from dxbuild.container.typed import decode_part, encode_part
from dxbuild.container.yaml.assemble import assemble
from dxbuild.container.yaml.dump import dump
from dxbuild.errors import ContainerError
from tests.container import llvm_yaml
from tests.container.samples import SAMPLES, patched, sample
from tests.tools import VECTORS

UNALIGNED = ("hs_val14", "hs_val16")  # obj2yaml cannot read these
LOST_BY_LLVM = {"STAT", "ILDB", "ILDN", "RDAT", "VERS"}
NOT_RECOVERABLE = {("ms_triangle", "PSV0"), ("hs_val10", "PSG1"), ("ps_val10", "ISG1")}


def edited(name, old, new):
    text = dump(SAMPLES[name])
    assert old in text
    return text.replace(old, new, 1)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_survives_as_fields(name):
    text = dump(SAMPLES[name])
    assert " Bytes:" not in text
    assert assemble(text) == (SAMPLES[name], [])


@pytest.mark.linux
@pytest.mark.parametrize("name", SAMPLES)
def test_against_llvm(name):
    data = SAMPLES[name]
    made = llvm_yaml.run("yaml2obj", dump(data).encode())
    assert (made.returncode, made.stderr) == (0, b"")
    if name in UNALIGNED:
        return
    theirs = llvm_yaml.run("obj2yaml", data).stdout
    assert llvm_yaml.disagreements(data, theirs) == {}
    assembled, warnings = assemble(theirs)
    for part, content in Container.parse(assembled).parts:
        if part in LOST_BY_LLVM:
            assert any(part in warning for warning in warnings)
        elif (name, part) not in NOT_RECOVERABLE:
            assert content == sample(name)[part], part


def test_an_edit_takes_effect_and_drops_the_digest():
    data = assemble(edited("ps_rootsig", "EntryName: main", "EntryName: a_longer_name")).data
    assert decode_part(Container.parse(data), "PSV0").entry_name == "a_longer_name"
    assert digest_state(data) is DigestState.UNSIGNED
    assert Container.parse(data)["DXIL"] == sample("ps_rootsig")["DXIL"]


def test_counts_and_offsets_are_recomputed():
    added = "    - {ParameterType: UAV, ShaderVisibility: All,\n"
    added += "       Descriptor: {ShaderRegister: 7, RegisterSpace: 0}}\n"
    text = edited("rootsig_1_1", "    Parameters:\n", "    Parameters:\n" + added)
    root, old = (
        decode_part(each, "RTS0") for each in (Container.parse(assemble(text).data), sample("rootsig_1_1"))
    )
    assert (len(root.parameters), root.parameters[0].descriptor.shader_register) == (9, 7)
    assert root.samplers == old.samplers


def test_the_hash_follows_edited_bitcode():
    container = Container.parse(assemble(edited("ps_basic", "DXIL: [0x42", "DXIL: [0x43")).data)
    assert shader_hash(container) == bitcode_hash(container).digest != shader_hash(sample("ps_basic"))


@pytest.mark.parametrize("digest", [b"\1" * 16, b"not the right one"[:16]])
def test_an_odd_digest_lasts_only_until_an_edit(digest):
    data = with_digest(SAMPLES["ps_basic"], digest)
    assert assemble(dump(data)).data == data
    assert assemble(dump(data).replace("Doubles: false", "Doubles: true")).data[4:20] == bytes(16)


def foreign_containers():
    yield join([("SHEX", b"fxc"), ("STAT", b"\1" * 148), ("\0\xff: ", b""), ("SHEX", b"again")], (1, 0))
    yield join([("PRIV", b"1"), ("PRIV", b"2")], (2, 7), [b"a", b"", b"cc", b"tail"])
    for part, offset, value in [
        ("SFI0", 4, 1 << 20),
        ("OSG1", 20, 99),
        ("RTS0", 0, 4),
        ("RTS0", 20, 1 << 30),
    ]:
        container = sample("ps_rootsig")
        container[part] = patched(container[part], offset, value)
        yield sign(container.to_bytes())
    for size in (56, 64):  # later versions of PSV0
        container = sample("cs_wave")
        container["PSV0"] = (
            patched(container["PSV0"][:56], 0, size) + b"\7" * (size - 52) + container["PSV0"][56:]
        )
        yield sign(container.to_bytes())


@pytest.mark.parametrize("data", list(foreign_containers()), ids=range(8))
def test_what_we_do_not_know_survives(data):
    assert assemble(dump(data)) == (data, [])


@pytest.mark.linux
def test_yaml2obj_accepts_dumps_of_what_llvm_does_not_know():
    for data in list(foreign_containers())[1:]:
        assert llvm_yaml.run("yaml2obj", dump(data).encode()).stderr == b""


@pytest.mark.parametrize("name", ["NO", "null", "1e3", "0x10", "a: b #", "é\x1b\n", " "])
def test_a_name_stays_text(name):
    container = sample("ps_basic")
    signature = decode_part(container, "ISG1")
    signature.parameters[0].name = name
    container["ISG1"] = encode_part("ISG1", signature)
    assert assemble(dump(container.to_bytes())).data == container.to_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_dump_as_windows_saves_it(encoding):
    text = dump(SAMPLES["ps_debug"]).replace("\n", "\r\n")
    assert assemble(text.encode(encoding)) == (SAMPLES["ps_debug"], [])


@pytest.mark.parametrize(
    ("old", "new", "message", "remedy"),
    [
        ("Register: 0", "Regster: 0", "unknown key 'Regster'", "'Register'"),
        ("CompType: Float32", "CompType: Flaot32", "unknown value 'Flaot32'", "'Float32'"),
        ("Mask: 3", "Mask: 256", "from 0 to 255", "decimal"),
        ("Mask: 3", "Mask: 010", "from 0 to 255", "leading zeros"),
        ("Doubles: false", "Doubles: maybe", "true or false", ""),
        ("DepthOutput: 0", "MaxVertexCount: 0", "unknown key 'MaxVertexCount'", ""),
        ("DxbuildFormat: 1", "DxbuildFormat: 2", "format '2'", "upgrade"),
        ("Mask: 3", "Mask: *anchor", "aliases", ""),
        ("Mask: 3", "Stream: 1", "given twice", ""),
        ("Mask: 3", "Mask: " + "[" * 100_000, "nest", ""),
    ],
    ids=range(10),
)
def test_a_mistake_is_placed(old, new, message, remedy):
    text = edited("ps_rootsig", old, new)
    with pytest.raises(ContainerError, match=message) as caught:
        assemble(text)
    assert remedy in (caught.value.remedy or "")
    assert new in text.splitlines()[caught.value.line - 1]


def test_a_missing_key_that_others_depend_on():
    with pytest.raises(ContainerError, match="the key 'Version' is missing"):
        assemble(edited("rootsig_1_1", "    Version: 2\n", ""))


@pytest.mark.parametrize("path", sorted((VECTORS / "dumps").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_dump_of_the_last_release_still_assembles(path):
    text = path.read_text()
    data, warnings = assemble(text)
    assert warnings == []
    assert text.splitlines()[0].endswith(hashlib.sha256(data).hexdigest())


def test_a_preview_shader_keeps_its_marker_through_an_edit():
    text = dump(with_digest(SAMPLES["ps_basic"], b"\2" * 16)).replace("Doubles: false", "Doubles: true")
    assert digest_state(assemble(text).data) is DigestState.PREVIEW_BYPASS


def test_a_claimed_size_is_not_allocated():
    text = (
        dump(Container([("ABCD", b"")]).to_bytes()).partition("...")[0].replace("Size: 0", "Size: 4000000000")
    )
    with pytest.raises(ContainerError, match="at most"):
        assemble(text)
