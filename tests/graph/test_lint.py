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
