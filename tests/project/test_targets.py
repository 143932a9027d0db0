"""Shaders that DXC does not compile, and flags that need care."""

import pytest

from tests.project.refusals import assert_refused
from tests.projects import pixel

DEFAULTS = '[defaults]\nprofile = "ps_6_0"\nformats = ["dxil"]\nflags = ["-O3"]\nentry = "PS"\n'
COMPILER = "import dxbuild\n@dxbuild.hookimpl\ndef dxbuild_compile(step): pass"


@pytest.fixture(autouse=True)
def sources(project):
    for name in ("a.dxil", "b.SPV", "sky.frag", "a.hlsl"):
        project.write(name, pixel())


def described(project):
    steps = project.load().plan.steps
    return {name: (step.kind, step.format, step.target.profile) for name, step in steps.items()}


def test_a_prebuilt_shader_has_the_format_of_its_ending_and_inherits_no_profile(project):
    project.manifest(DEFAULTS)
    project.add("""
        [shader]
        a.source = "a.dxil"
        b = { source = "b.SPV", profile = "vs_6_0" }
        c.permutations.FROM = { vendor.source = "a.dxil", us.source = "a.hlsl" }
    """)
    assert described(project) == {
        "a.dxil": ("prebuilt", "dxil", ""),
        "b.spv": ("prebuilt", "spirv", "vs_6_0"),
        "c.FROM-vendor.dxil": ("prebuilt", "dxil", ""),
        "c.FROM-us.dxil": ("compile", "dxil", "ps_6_0"),
    }


def test_a_source_that_a_plugin_compiles_needs_no_profile_of_dxc(project):
    project.write("other.py", COMPILER)
    project.manifest(DEFAULTS)
    project.add("""
        [shader]
        sky.source = "sky.frag"
        old = { source = "a.hlsl", profile = "ps_5_0" }
        hlsl.source = "sky.frag"
        [plugin.other]
        path = "other.py"
        targets = ["sky", "old"]
    """)
    assert described(project) == {
        "sky.spv": ("compile", "spirv", ""),
        "old.dxil": ("compile", "dxil", "ps_5_0"),
        "hlsl.dxil": ("compile", "dxil", "ps_6_0"),
    }


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ('[shader.a]\nsource = "a.dxil"\npermutations.A = [0, 1]', 1, "is prebuilt"),
        ('[library.a]\nsource = "b.SPV"', 2, "has to be DXIL"),
        ('[shader.a]\nsource = "sky.frag"\nformats = ["spirv"]', 1, "has no profile"),
    ],
)
def test_refusals(project, text, line, said):
    project.manifest(text)
    assert_refused(project, line, said)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ('"-fdiagnostics-format=msvc"', "--diagnostics msvc"),
        ('"-encoding", "utf16"', "UTF-8"),
        ('"-encoding wide"', "UTF-8"),
        ('"/Cc"', "show --asm"),
        ('"-select-validator"', "lacks its value"),
        ('"-print-after"', "lacks its value"),
    ],
)
def test_a_flag_that_the_library_would_misread_is_refused(project, flags, said):
    project.shader("a", extra=f"flags = [{flags}]")
    assert_refused(project, 4, said)


def test_flags_keep_their_values(project):
    words = (
        "-select-validator",
        "internal",
        "-print-after",
        "dce",
        "-print-before",
        "gvn",
        "-encoding",
        "utf8",
    )
    project.shader("a", extra=f"flags = {list(words)}")
    assert project.load().project.targets["a"].flags["dxil"] == words


def test_the_later_of_full_and_slim_debug_information_wins(project):
    project.shader("a", extra='flags = ["-Zs"]')
    project.shader("b", pixel(2), 'config.debug.flags = ["/Zs"]')
    targets = project.load(config="debug").project.targets
    assert [target.flags["dxil"] for target in targets.values()] == [("-Od", "-Zi"), ("-Od", "-Zs")]
    project.build(config="debug")
    assert len(list(project.out.with_name("debug").glob("*.pdb"))) == 2
