from tests.projects import pixel


def test_dxc_has_the_stack_that_its_own_program_has(project):
    """A sum of 4,000 terms overflows the 2 MB of python.exe."""
    project.shader("a", "float x;\n" + pixel("+".join(["x"] * 4000)))
    assert project.build().ran == {"a"}
