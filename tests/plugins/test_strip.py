import subprocess

import pytest

from dxbuild.container import Container, DigestState, digest_state
from dxbuild.errors import ManifestError
from tests.container import d3d_reflection
from tests.hooks.writing import add_plugin
from tests.projects import pixel
from tests.tools import need

SOURCE = """
cbuffer Tint { float4 tint; };
[RootSignature("CBV(b0)")] float4 main() : SV_Target { return tint; }
"""
ALL = '["debug", "reflection", "root-signature", "private"]'


def test_the_parts_left_are_those_that_dxc_leaves(project):
    project.write("a.hlsl", SOURCE)
    for name, flags in {"ours": "", "theirs": ', "-Qstrip_reflect", "-Qstrip_rootsignature"'}.items():
        project.add(f'[shader.{name}]\nsource = "a.hlsl"\nprofile = "ps_6_0"\nflags = ["-O3"{flags}]')
    project.add(f'[plugin.strip]\nparts = {ALL}\ntargets = ["ours"]')
    project.build()
    assert project.read("ours.dxil") == project.read("theirs.dxil")
    assert project.files().keys() == {"ours.dxil", "theirs.dxil"}


def test_kept_parts_are_whole_and_dxc_reads_them(project, dxc):
    project.shader("a", SOURCE, 'flags = ["-Zi", "-Qembed_debug"]')
    add_plugin(project, 'def dxbuild_container_built(container): container["PRIV"] = b"ours"')
    project.build()
    whole = project.read("a.dxil")
    project.add(f'[plugin.strip]\nparts = {ALL}\nkeep = true\noutput = "symbols/{{path}}"')
    assert project.build().ran == set()
    stripped = project.read("a.dxil")
    assert not {"ILDB", "STAT", "RTS0", "PRIV"} & set(Container.parse(stripped))
    assert digest_state(stripped) == DigestState.SIGNED
    assert project.read("symbols/a.priv") == b"ours"
    assert Container.parse(project.read("symbols/a.debug"))["ILDB"] == Container.parse(whole)["ILDB"]
    assert "!DICompileUnit" in dxc.disassemble(project.read("symbols/a.debug")).data.decode()
    assert dxc.validate(project.read("symbols/a.rootsig"), root_signature_only=True).ok
    kept, original = (
        d3d_reflection.theirs(dxc, d, library=False) for d in (project.read("symbols/a.refl"), whole)
    )
    assert kept == original


def test_root_signature_targets_and_other_configs_are_left_alone(project):
    project.write("root.hlsl", '#define ROOT "CBV(b0)"')
    project.add('[rootsig.root]\nsource = "root.hlsl"\ndefine = "ROOT"')
    project.shader("a", pixel(), 'rootsig = "root"')
    project.add(f'[plugin.strip]\nparts = {ALL}\nconfigs = ["release"]')
    project.build()
    project.build(config="debug")
    assert "RTS0" in Container.parse(project.read("root.rootsig"))
    assert "RTS0" not in Container.parse(project.read("a.dxil"))
    assert "RTS0" in Container.parse(project.read("../debug/a.dxil"))


def test_an_unknown_part_is_refused(project):
    project.manifest('[plugin.strip]\nparts = ["symbols"]')
    with pytest.raises(ManifestError, match="no choice 'symbols'"):
        project.load()


@pytest.mark.linux
def test_spirv_loses_its_source_and_names_and_stays_valid(project):
    project.shader("a", SOURCE, 'formats = ["spirv"]\nflags = ["-Zi", "-fspv-reflect"]')
    project.build()
    whole = project.read("a.spv")
    project.add(f'[plugin.strip]\nparts = {ALL}\nkeep = true\noutput = "symbols/{{path}}"')
    assert project.build().ran == set()
    assert b"tint" in whole
    assert b"tint" not in project.read("a.spv")
    assert project.read("symbols/a.unstripped.spv") == whole
    subprocess.run([need("spirv-val"), project.out / "a.spv"], check=True)
