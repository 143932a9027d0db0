"""A library that only links from source take is built when it is asked for, and never left stale."""

import pytest

from tests.projects import pixel


@pytest.fixture
def game(project):
    project.write("main.hlsl", 'float f(); [shader("pixel")] ' + pixel("f()"))
    project.write("f.hlsl", "export float f() { return 1; }")
    project.manifest("""
        library.main.source = "main.hlsl"
        library.f.source = "f.hlsl"
        [link.k]
        libraries = ["main", "f"]
        profile = "ps_6_6"
        method = "source"
    """)
    return project


def test_a_full_build_removes_it_again(game):
    game.build("f")
    game.build("k")
    assert set(game.files()) == {"f.dxil", "k.dxil"}
    assert game.build().report.removed == ["build/shaders/release/f.dxil"]


def test_a_plugin_that_names_it_asks_for_it(game):
    game.add('[plugin.hash]\ntargets = ["f", "k"]')
    assert game.build().ran == {"f", "k"}
    assert b'"f.dxil"' in game.read("shader-hashes.json")
