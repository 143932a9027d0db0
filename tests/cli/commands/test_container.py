import json

import pytest

from dxbuild.cli import main
from dxbuild.container import Container, DigestState, digest_state, sign
from dxbuild.container.envelope import with_digest
from tests.container.samples import SAMPLES, compiled, patched, sample

SOURCE = "float4 tint; float4 main() : SV_Target { return tint * 2.5; }"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. A sample's name stands for its file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DXBUILD_CACHE_DIR", str(tmp_path / "cache"))

    def run(line, status=0):
        for name in set(line.split()) & set(SAMPLES):
            (tmp_path / name).write_bytes(SAMPLES[name])
        returned, printed = main(["container", *line.split()]), capsys.readouterr()
        assert returned == status, printed.err + printed.out
        return printed

    return run


@pytest.fixture
def no_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("DXBUILD_DXC", str(tmp_path / "nowhere"))


def words(text):
    return " ".join(text.split())


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ps_cbuffers", ["requires Doubles, Int64Ops", "304 124 column_major float3x4 bones[2] stride 64"]),
        ("ps_resources", ["unbounded SRV Texture2D float4 t0-, space1"]),
        ("ps_stripped", ["stripped of the names of resources", "does not have its layout"]),
        ("hs_quad", ["Patch constant signature", "tessellator domain Quad", "SV_ViewID"]),
        ("rootsig_1_1", ["CBV(b3, flags=DATA_STATIC)"]),
        ("lib_raytracing", ["sky Miss payload size 16", "solid HitGroup"]),
        ("lib_nodes", ["Broadcasting node spread", "OutputID refine[0]"]),
        ("lib_offline", ["digest unsigned"]),
    ],
)
def test_inspect_needs_no_compiler(run, name, expected):
    shown = words(run(f"inspect {name}").out)
    assert [line for line in expected if line not in shown] == []


@pytest.mark.usefixtures("no_compiler")
def test_inspect_as_json_with_counts(run):
    described = json.loads(run("inspect cs_wave --json --stats").out)
    assert described["thread_group_size"] == [8, 4, 2]
    assert described["instructions"]["wave"] > 0


def test_a_name_cannot_drive_the_terminal(run, tmp_path):
    (tmp_path / "odd").write_bytes(Container([("\x1b[2J", b"")]).to_bytes())
    assert "\\1B[2J" in run("inspect odd").out


def test_reflect_says_what_was_stripped(run):
    printed = run("reflect ps_stripped")
    assert "reflect before stripping" in printed.err
    assert json.loads(printed.out)["bindings"][0]["layout"] == {"size": 16, "members": None}


def test_dump_edit_and_assemble(run, tmp_path):
    run("dump ps_rootsig -o shader.yaml")
    assert run("assemble shader.yaml -o out").err == ""
    assert (tmp_path / "out").read_bytes() == SAMPLES["ps_rootsig"]
    yaml = tmp_path / "shader.yaml"
    yaml.write_text(yaml.read_text().replace("AddressU: Wrap", "AddressU: Clamp"))
    assert "unsigned" in run("assemble shader.yaml -o out").err
    assert "addressU=TEXTURE_ADDRESS_CLAMP" in run("diff ps_rootsig out", 1).out
    yaml.write_text(yaml.read_text().replace("Clamp", "Clmap"))
    line = yaml.read_text().partition("Clmap")[0].count("\n") + 1
    assert f"shader.yaml:{line}" in run("assemble shader.yaml -o out", 1).err


def test_disassemble_edit_assemble_and_sign(run, tmp_path, dxc):
    (tmp_path / "in").write_bytes(compiled(dxc, SOURCE))
    listing = run("disasm in").out
    assert "; Buffer Definitions:" in listing and "\x1b" not in listing
    (tmp_path / "edited.ll").write_text(listing.replace("2.500000e+00", "7.000000e+00"), "utf-8-sig")
    run("assemble edited.ll --sign -o out")
    data = (tmp_path / "out").read_bytes()
    assert digest_state(data) is DigestState.SIGNED
    assert dxc.validate(data).ok and b"7.000000e+00" in dxc.disassemble(data).data


def test_bitcode_is_assembled_but_not_signed(run, tmp_path, dxc):
    (tmp_path / "in").write_bytes(compiled(dxc, SOURCE))
    run("extract in DXIL --bitcode -o module")
    assert "unsigned" in run("assemble module -o out").err
    assert dxc.validate((tmp_path / "out").read_bytes()).ok


@pytest.mark.parametrize("name", ["ps_val18", "rootsig_1_1"])
def test_sign_gives_microsofts_bytes(run, tmp_path, name):
    (tmp_path / "in").write_bytes(with_digest(SAMPLES[name], bytes(16)))
    assert "unsigned" in run("verify in", 1).out
    run("sign in -o in")
    assert (tmp_path / "in").read_bytes() == SAMPLES[name]
    assert "validator ok" in words(run("verify in").out)


@pytest.mark.linux  # where the tests' DXC is 1.8
@pytest.mark.parametrize("name", ["ps_basic", "cs_sm69"])
def test_a_container_from_a_newer_dxc_is_not_called_invalid(run, name):
    assert "validator skipped the container needs DXC 1.9" in words(run(f"verify {name}").out)
    assert "newer DXC" in run(f"sign {name} -o out", 2).err


def test_disasm_says_what_the_listing_lacks(run):
    assert "will lack the root signature" in run("disasm ps_rootsig").err


def test_what_fails_validation_is_not_signed(run, tmp_path):
    container = sample("ps_val18")
    container["SFI0"] = patched(container["SFI0"], 0, 1)
    (tmp_path / "in").write_bytes(sign(container.to_bytes()))
    assert "fails validation" in run("sign in -o out", 1).err
    assert not (tmp_path / "out").exists()
    checks = json.loads(run("verify in --json", 1).out)["checks"]
    assert [check["name"] for check in checks if check["passed"] is False] == ["validator"]


@pytest.mark.usefixtures("no_compiler")
def test_without_a_compiler_verify_says_so_and_sign_refuses(run):
    assert "validator skipped" in words(run("verify ps_basic").out)
    run("sign ps_basic -o out", 2)


@pytest.mark.usefixtures("no_compiler")
def test_edits_keep_a_signed_container_signed(run, tmp_path):
    run("strip ps_rootsig --reflection --root-signature -o out")
    assert (tmp_path / "out").read_bytes() == SAMPLES["ps_stripped"]
    run("extract ps_rootsig RTS0 --container -o root")
    run("strip ps_rootsig --root-signature -o out")
    run("set-rootsig out root -o out")
    assert "the same" in run("diff out ps_rootsig").out
    (tmp_path / "note").write_bytes(b"build 7")
    run("set-private out note -o out")
    run("extract out priv -o back")
    assert (tmp_path / "back").read_bytes() == b"build 7"
    assert digest_state((tmp_path / "out").read_bytes()) is DigestState.SIGNED


def test_an_edit_does_not_sign_what_was_not_signed(run, tmp_path):
    (tmp_path / "in").write_bytes(with_digest(SAMPLES["ps_debug"], b"\7" * 16))
    assert "unsigned" in run("strip in -o out").err
    assert not {"ILDB", "STAT"} & set(Container.parse((tmp_path / "out").read_bytes()))


def test_a_root_signature_that_does_not_fit(run):
    assert "is not covered" in run("set-rootsig ps_resources ps_rootsig -o out", 1).err


@pytest.mark.parametrize(
    "line", ["inspect bad", "dump bad", "verify bad", "disasm bad", "strip bad -o out", "diff ps_basic bad"]
)
def test_damage_names_the_file_part_and_offset(run, tmp_path, line):
    container = sample("ps_basic")
    container["OSG1"] = patched(container["OSG1"], 0, 0xFFFFFFFF)
    (tmp_path / "bad").write_bytes(container.to_bytes())
    assert "bad: error: part OSG1, offset 0x8" in run(line, 1).err


def test_a_missing_file(run):
    assert "absent: error: cannot read" in run("inspect absent", 2).err
