import pytest

LINK = """[library.lib]
source = "a.hlsl"
permutations = { A = [0, 1] }
[link.all]
libraries = ["lib"]
profile = "ps_6_6"
"""


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("permutations = { A = [0, 1] }", []),
        ("permutations = { B = [0, 1] }", ["no library of link 'all' has the axis B"]),
        ("defines = { B = 1 }", ["`defines` does nothing"]),
        ("exclude = [{ A = [0, 1] }]", ["no variant of 'all' is left"]),
    ],
)
def test_a_setting_that_does_nothing_gets_a_warning(project, line, said):
    project.write("a.hlsl", "")
    project.manifest(LINK + line)
    warnings = project.load().warnings
    assert [(found.line, found.severity) for found in warnings] == [(7, "warning")] * len(said)
    assert all(text in found.message for text, found in zip(said, warnings, strict=True))


@pytest.mark.parametrize(("pattern", "warnings"), [("*PS", 0), ("late*", 0), ("later/x*", 0), ("*VS", 1)])
def test_a_plugins_wildcard_that_matches_no_target_gets_a_warning(project, pattern, warnings):
    project.write("fx/skyPS.hlsl", "")
    project.manifest(f"""
        plugin.hash.targets = ["{pattern}"]
        shader.pixel = {{ source = "fx/*.hlsl", profile = "ps_6_0" }}
        shader.later = {{ source = "fx/*.hlsl", profile = "ps_6_0", configs = ["debug"] }}
    """)
    found = project.load().warnings
    assert [(each.line, "matches no target" in each.message) for each in found] == [(2, True)] * warnings
