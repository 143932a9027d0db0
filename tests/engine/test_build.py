"""What a build gives: DXC's bytes, signed, with DXC's messages."""

import json
import shutil
from pathlib import Path

import pytest

import dxbuild
from dxbuild.container import Container, DigestState, digest_state, edit, sign
from tests.projects import Project, pixel
from tests.tools import ROOT


def test_an_output_is_dxcs_bytes_signed(project, dxc):
    source = pixel("A + B + C")
    project.shader("a", source, 'defines = { A = 1, C = "" }\npermutations = { B = [2] }\nflags = ["-O1"]')
    project.write("a.hlsl", source := source.replace("+ C", "C"))
    project.build()
    direct = dxc.compile(source.encode(), ["-T", "ps_6_0", "-E", "main", "-O1", "-DA=1", "-DB=2", "-DC="])
    assert project.read("a.B-2.dxil") == sign(direct.data)


def test_the_examples_build_signed_and_valid(project, dxc):
    shutil.copytree(ROOT / "examples", project.root / "examples")
    shutil.copy(ROOT / "dxbuild.toml", project.root)
    first = project.build()
    assert (first.counts.linked, first.diagnostics) == (7, [])
    for output in first.outputs:
        data = (project.root / output.path).read_bytes()
        assert digest_state(data) == DigestState.SIGNED
        assert dxc.validate(data, root_signature_only=output.target == "forward_root").ok
    forward = Container.parse(project.read("forward.MODEL-ggx.dxil"))
    assert forward["RTS0"] == Container.parse(project.read("forward_root.rootsig"))["RTS0"]
    assert forward["PRIV"] == b"Example Games: forward MODEL=ggx"
    assert project.build().ran == set()
    console = project.build(config="console,debug")
    sprites = {Path(output.path).name for output in console.outputs if output.target == "sprite"}
    assert sprites == {
        "sprite_VS_q1.cso",
        "sprite_PS_q1.cso",
        "sprite_PS_text_q1.cso",
        "sprite_PS_outline_q1.cso",
    }


@pytest.mark.parametrize("lines", ['flags = ["-Vd"]', 'profile = "lib_6_x"'])
def test_what_was_not_validated_is_not_signed(project, lines):
    project.write("a.hlsl", "export float f() { return 1; }")
    project.manifest(f'[library.a]\nsource = "a.hlsl"\n{lines}')
    project.build()
    assert digest_state(project.read("a.dxil")) == DigestState.UNSIGNED


def test_debug_builds_have_pdbs_under_the_names_that_shaders_carry(project):
    project.shader("a", pixel("X"), "permutations = { X = [1, 2], UNUSED = [0, 1] }")
    project.add("[plugin.hash]")
    folder = project.out.with_name("debug")
    built = project.build(config="debug")
    index = json.loads((folder / "shader-hashes.json").read_text())["shaders"]
    assert len(list(folder.glob("*.pdb"))) == len(index) == 2
    for output in built.outputs:
        container = Container.parse((project.root / output.path).read_bytes())
        assert (folder / edit.debug_name(container)).read_bytes().startswith(b"Microsoft C/C++ MSF")
        entries = index[edit.shader_hash(container).hex()]
        assert (output.variant, edit.debug_name(container)) in [(e["variant"], e["pdb"]) for e in entries]
    again = project.build(config="debug")
    assert (again.ran, again.report.written) == (set(), [])


def test_a_shared_pdb_passes_to_the_variant_that_is_left(project, tmp_path, pool):
    project.shader("a", pixel(), 'flags = ["-Zs"]\npermutations = { UNUSED = [0, 1] }')
    project.build()
    project.manifest((project.root / "dxbuild.toml").read_text().replace("0, 1", "1"))
    assert project.build().ran == set()
    clean = Project(shutil.copytree(project.root, tmp_path / "clean", ignore=lambda *_: ["build"]), pool)
    clean.build()
    assert project.files() == clean.files()


def test_one_header_error_is_shown_once_with_a_count(project):
    project.write("inc/bad.hlsli", "\nvoid f() { missing; }")
    project.shader("a", pixel("A + B", "inc/bad.hlsli"), "permutations = { A = [1, 2, 3], B = [1, 2] }")
    project.shader("good")
    built = project.fail()
    [error] = built.diagnostics
    assert (error.file, error.line, error.column, error.count) == ("inc/bad.hlsli", 2, 12, 6)
    assert (built.counts.failed, [output.target for output in built.outputs]) == (6, ["good"])


def test_a_failed_library_skips_its_links_and_a_lost_function_is_traced(project):
    project.write("main.hlsl", 'float fog(); [shader("pixel")] float4 main() : SV_Target { return fog(); }')
    project.write("fog.hlsl", "export float fog() { return 1; }")
    project.manifest("""
        library.main.source = "main.hlsl"
        library.fog.source = "fog.hlsl"
        link.k = { libraries = ["main"], profile = "ps_6_6" }
    """)
    assert "fog() is defined by 'fog', which 'k' does not link" in project.fail().text
    project.write("main.hlsl", "nonsense")
    counts = project.fail().counts
    assert (counts.failed, counts.skipped, counts.cached) == (1, 1, 1)


def test_only_the_named_targets_and_their_needs_are_built(project):
    project.shader("a")
    project.shader("b", pixel(2))
    assert project.build("b").ran == {"b"}
    assert project.build("a").ran == {"a"}
    assert set(project.files()) == {"a.dxil", "b.dxil"}


def test_a_newer_profile_names_what_it_needs(project):
    project.shader("a")
    project.manifest((project.root / "dxbuild.toml").read_text().replace("6_0", "6_30"))
    assert "ps_6_30 needs a newer DXC" in project.fail().text


def test_an_unknown_flag_is_never_ignored(project):
    project.shader("a", extra='flags = ["/Zpx"]')
    assert "Unknown argument: '-Zpx'" in project.fail().text


def test_the_python_api_does_the_same_build(project):
    project.shader("a")
    report = dxbuild.build(project.root, "a", jobs=1)
    assert (report.ok, report.counts.compiled) == (True, 1)
    assert [output.path for output in report.outputs] == ["build/shaders/release/a.dxil"]
    with pytest.raises(dxbuild.DxbuildError, match="unknown target"):
        dxbuild.build(project.root, ["b"])


def test_inherited_strip_flags_strip_the_link_and_spare_its_libraries(project):
    project.write("a.hlsl", '[RootSignature("CBV(b0)")] [shader("pixel")] ' + pixel())
    project.manifest("""
        defaults.flags = ["-Qstrip_reflect"]
        library.a.source = "a.hlsl"
        link.k = { libraries = ["a"], profile = "ps_6_6" }
    """)
    assert project.build().diagnostics == []
    assert {"RTS0", "STAT"} & set(Container.parse(project.read("k.dxil"))) == {"RTS0"}
