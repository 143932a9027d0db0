"""The hooks that shape a project: dxbuild_configure and dxbuild_keep_variant."""

import pytest

from dxbuild.errors import ManifestError
from tests.hooks.writing import add_plugin, edit_plugin
from tests.projects import pixel

GENERATE = (
    'def dxbuild_configure(project): project.generate("k.hlsli", b"#define K " + project.read("k.txt"))'
)


def test_a_generated_header_recompiles_only_its_includers_and_goes_with_its_plugin(project):
    project.shader("uses", pixel("K", "k.hlsli"))
    project.shader("other")
    project.write("k.txt", "2")
    add_plugin(project, GENERATE)
    assert project.build().ran == {"uses", "other"}
    project.write("k.txt", "3")
    assert project.build().ran == {"uses"}
    assert project.build().ran == set()
    edit_plugin(project, GENERATE.replace("k.hlsli", "renamed.hlsli"))
    assert "'k.hlsli' file not found" in project.fail().text
    assert "generated/k.hlsli" not in project.files()


def test_targets_can_be_changed_removed_and_added(project):
    project.shader("kept", pixel("N"))
    project.shader("dropped")
    code = """
        def dxbuild_configure(project):
            project.targets["kept"]["permutations"] = {"N": [4]}
            project.remove_target("dropped")
            project.add_target("shader", project.config, source="dropped.hlsl", profile="ps_6_0")
            project.warn("hello")
    """
    add_plugin(project, code)
    assert project.build().text.startswith("plugin 'p': hello")
    assert project.files().keys() == {"kept.N-4.dxil", "release.dxil"}


def test_a_filter_sees_only_its_targets_and_takes_links_along(project):
    project.write("lib.hlsl", '[shader("pixel")] ' + pixel("N"))
    project.add('[library.lib]\nsource = "lib.hlsl"\npermutations = { N = [1, 2] }')
    project.add('[link.whole]\nlibraries = ["lib"]\nprofile = "ps_6_6"')
    project.shader("other", pixel("N"), "permutations = { N = [2] }")
    add_plugin(project, 'def dxbuild_keep_variant(variant): return variant["N"] != "2"', 'targets = ["lib"]')
    assert set(project.load().plan.steps) == {"lib.N-1.dxil", "whole.N-1.dxil", "other.N-2.dxil"}


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ('project.read("gone.txt")', "there is no file 'gone.txt'"),
        ('project.add_target("shaders", "b")', "not a kind of target"),
        ('project.add_target("link", "a")', "already a target 'a'"),
        ('project.add_target("shader", "b", source="a.hlsl", entyr="f")', "unknown key 'entyr'"),
        ('project.remove_target("b")', "no target 'b'"),
        ('project.generate("../a.hlsl", "")', "leads out of the output folder"),
        ('project.generate("x", "1"); project.generate("x", "2")', "written twice"),
    ],
)
def test_a_failure_names_the_plugin_and_its_line(project, statement, complaint):
    project.shader("a")
    add_plugin(project, f"def dxbuild_configure(project):\n    {statement}")
    with pytest.raises(ManifestError, match=f"plugin 'p'.*{complaint}") as caught:
        project.load()
    assert caught.value.file.endswith("p.py")
    assert caught.value.line == 3


def test_a_filter_that_raises_stops_the_build(project):
    project.shader("a")
    add_plugin(project, 'def dxbuild_keep_variant(variant): return variant["N"]')
    result = project.run()
    assert result.returncode == 2
    assert result.stderr.replace("\\", "/").startswith(
        "tools/p.py:2: error: plugin 'p' failed: KeyError: 'N'"
    )


@pytest.mark.parametrize(
    "seen", ['project.read("data/a.txt")', 'project.glob("data/*")', "list(project.targets)"]
)
def test_what_a_plugin_keeps_from_configuring_is_never_stale(project, seen):
    project.shader("a")
    project.write("data/a.txt", "old")
    code = f"""
        def dxbuild_configure(project, options): options["kept"] = {seen}
        def dxbuild_output_ready(step, options): step.emit(step.path + ".txt", str(options["kept"]))
    """
    add_plugin(project, code)
    project.build()
    if "targets" in seen:
        project.shader("new")
    project.write("data/a.txt", "new")
    project.write("data/new.txt", "")
    assert "a" not in project.build().ran
    assert b"new" in project.read("a.dxil.txt")
