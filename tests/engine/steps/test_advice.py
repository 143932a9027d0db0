import pytest

from tests.projects import pixel


def test_a_missing_entry_point_names_the_file_the_function_and_the_key(project):
    project.shader("a", pixel().replace("main", "PSMain"))
    [error] = project.fail().diagnostics
    assert (error.file, error.message) == ("a.hlsl", "there is no function 'main'")
    assert "`entry`" in error.remedy


@pytest.mark.parametrize(
    "function",
    ["float f(float x) { clip(x); return x; }", "float f(Texture2D<float> t) { return t[0..xx]; }"],
)
def test_what_only_an_offline_library_may_export_gets_that_remedy(project, function):
    project.write("a.hlsl", f"export {function}")
    project.add('[library.a]\nsource = "a.hlsl"')
    assert 'profile = "lib_6_x"' in project.fail().text
    project.add('profile = "lib_6_x"')
    project.build()
