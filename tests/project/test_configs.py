from pathlib import Path

import pytest

from dxbuild.cli.quick import snapshot_folder
from dxbuild.errors import UsageError
from tests.project.refusals import assert_refused
from tests.projects import pixel
from tests.tools import wait_until

SHADER = '[shader.a]\nsource = "a.hlsl"\nprofile = "ps_6_0"\n'
FAMILY = """
[config.base]
defines = { WHO = "base", BASE = 1 }
flags = ["-Zpr"]
[config.console]
inherits = ["release", "base"]
defines = { WHO = "console" }
[config.fast]
inherits = "base"
flags = ["-O3"]
"""


@pytest.fixture(autouse=True)
def source(project):
    project.write("a.hlsl", pixel("V"))


def test_a_config_adds_to_those_that_it_inherits(project):
    project.manifest(FAMILY + SHADER + 'configs = ["release"]\nconfig.base.defines = { OWN = 1 }\n')
    project.add('[plugin.hash]\nconfigs = ["base"]')
    loaded = project.load(config="console").project
    assert loaded.targets["a"].defines == {"WHO": "console", "BASE": "1", "OWN": "1"}
    assert [plugin.name for plugin in loaded.plugins] == ["hash"]
    assert not project.load(config="fast").project.targets


def test_configs_combine_in_order_and_a_shared_parent_applies_once(project):
    project.manifest(FAMILY + SHADER)
    loaded = project.load(config="console, Fast,debug").project
    assert loaded.folder == "console-fast-debug/"
    assert loaded.targets["a"].defines["WHO"] == "console"
    assert loaded.targets["a"].flags["dxil"] == ("-Zpr", "-O3", "-Od", "-Zi")
    assert project.load(config="debug,fast").project.targets["a"].flags["dxil"][-1] == "-O3"


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("console,debgu", "did you mean 'debug'"),
        ("console-debug", "write console,debug"),
        ("console,", "unknown config ''"),
        ("fast,debug", "the folder of the config 'fast-debug'"),
    ],
)
def test_a_wrong_choice_of_configs_is_explained(project, asked, said):
    project.manifest(FAMILY + "[config.fast-debug]\n" + SHADER)
    with pytest.raises(UsageError) as caught:
        project.load(config=asked)
    assert said in f"{caught.value.message} {caught.value.remedy}"


def test_globs_pass_over_the_folder_of_combined_configs(project):
    project.manifest(FAMILY + SHADER.replace("a.hlsl", "**/*.hlsl"))
    project.write("build/shaders/console-debug/generated/made.hlsl", "")
    project.write("build/shaders/release/emitted.hlsl", "")
    assert list(project.load().project.targets) == ["a/a"]


def test_model_raises_profiles_and_keeps_stages(project):
    project.manifest("""
        config.new.model = "6.7"
        shader.a = { source = "a.hlsl", entry = { VS = "vs_6_0", MS = "ms_6_10" } }
        library.b = { source = "a.hlsl" }
        library.c = { source = "a.hlsl", profile = "lib_6_x" }
        link.d = { libraries = ["b"], profile = "ps_6_6" }
        rootsig.e = { source = "a.hlsl", define = "R" }
    """)
    profiles = {step.target.profile for step in project.load(config="new").plan.steps.values()}
    assert profiles == {"vs_6_7", "ms_6_10", "lib_6_7", "lib_6_x", "ps_6_7", "rootsig_1_1"}


def test_a_config_excludes_from_each_target_that_has_the_axis(project):
    project.manifest("""
        axis.Q = [0, 1]
        config.release.exclude = [{ Q = 0 }, { A = 1, B = 1 }]
        defaults.profile = "ps_6_6"
        shader.q = { source = "a.hlsl", axes = ["Q"] }
        shader.low = { source = "a.hlsl", permutations.Q = [0] }
        shader.plain = { source = "a.hlsl", permutations.A = [1, 2], config.release.exclude = [{ A = 2 }] }
        library.a = { source = "a.hlsl", permutations.A = [0, 1] }
        library.b = { source = "a.hlsl", permutations.B = [1] }
        link.k = { libraries = ["a", "b"] }
    """)
    loaded = project.load()
    assert {name.removesuffix(".dxil") for name in loaded.plan.steps} == {
        *("q.Q-1", "plain.A-1", "a.A-0", "a.A-1", "b.B-1", "k.A-0.B-1")
    }
    assert loaded.warnings == []
    assert len(project.load(config="debug").plan.steps) == 10


def test_a_config_has_its_own_toolchain_and_needs_its_variables_only_when_chosen(project, monkeypatch):
    project.manifest("""
        toolchain.version = "1.8"
        config.console.toolchain = { path = "${TEST_SDK}/bin" }
        config.console.include = ["${TEST_SDK}/include", "$${literal}"]
        config.console.flags = ["-I${TEST_SDK}/more"]
    """)
    project.add(SHADER)
    assert project.load().project.toolchain_version == "1.8"
    assert_refused(project, 3, "TEST_SDK is not set", config="console")
    monkeypatch.setenv("TEST_SDK", "")
    assert_refused(project, 3, "TEST_SDK is empty", config="console")
    monkeypatch.setenv("TEST_SDK", "..\\sdk\\")
    loaded = project.load(config="console,debug").project
    assert (loaded.toolchain_path, loaded.toolchain_version) == ("../sdk/bin", None)
    assert loaded.targets["a"].include == ("../sdk/include", "${literal}")
    assert loaded.targets["a"].flags["dxil"][0] == "-I../sdk/more"


def test_a_variable_is_an_input_also_of_the_quick_path(project):
    for value in (1, 2):
        project.write(f"sdk{value}/v.h", f"#define V {value}")
    project.shader("b", pixel("V", "v.h"), 'include = ["${TEST_SDK}"]')
    assert project.json(TEST_SDK="sdk1")["counts"]["compiled"] == 1
    first = project.read("b.dxil")
    # A snapshot is kept once the files are old enough.
    wait_until(lambda: project.run("--json", TEST_SDK="sdk1") and any(Path(snapshot_folder()).glob("*")))
    assert project.json(TEST_SDK="sdk2")["counts"]["compiled"] == 1
    assert project.read("b.dxil") != first


def test_defines_of_the_command_line_come_last(project):
    project.manifest("config.release.defines = { V = 1, OFF = false }\n" + SHADER)
    assert project.load(defines=("V=a=b", "OFF", "EMPTY=")).project.targets["a"].defines == {
        "V": "a=b",
        "OFF": "1",
        "EMPTY": "",
    }
    project.build()
    assert project.build(defines=("V=2",)).changed == {"a.dxil"}
    assert project.build().changed == {"a.dxil"}
    with pytest.raises(UsageError, match="cannot name a macro"):
        project.load(defines=("A B=1",))


def test_a_define_of_the_command_line_that_is_an_axis_gets_a_warning(project):
    project.manifest(SHADER + "permutations = { V = [1, 2] }")
    loaded = project.load(defines=("V=3",))
    assert [step.defines | step.target.defines for step in loaded.plan.steps.values()] == [
        {"V": "1"},
        {"V": "2"},
    ]
    assert "a:V=VALUE" in loaded.warnings[0].remedy


def test_a_config_may_give_a_profile_of_the_same_stage(project):
    project.manifest('config.release.profile = "ps_6_4"\n' + SHADER + 'config.debug.profile = "vs_6_0"')
    assert project.load().project.targets["a"].profile == "ps_6_4"
    assert project.load(config="debug").project.targets["a"].profile == "vs_6_0"


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ('[config.release]\nprofile = "cs_6_6"', 5, 'write model = "6.6"'),
        ('[config.release]\nmodel = "5.1"', 5, "not a shader model"),
        ("[config.release]\nmodel = 6.6", 5, 'model = "6.6"'),
        ('[config.x]\ninherits = "relase"', 5, "did you mean 'release'"),
        ('[config.x]\ninherits = "y"\n[config.y]\ninherits = "x"', 5, "x -> y -> x"),
        ("permutations.FOG = [0]\n[config.release]\nexclude = [{ FOGG = 0 }]", 6, "did you mean 'FOG'"),
        ("permutations.FOG = [0]\n[config.release]\nexclude = [{ FOG = 1 }]", 6, "is never 1"),
        ("[config.release]\nexclude = [{}]", 5, "every variant"),
        ('[config.x.toolchain]\npaht = "a"', 5, "did you mean 'path'"),
    ],
)
def test_refusals(project, text, line, said):
    project.manifest(SHADER + text)
    assert_refused(project, line, said)
