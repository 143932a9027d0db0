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


STRUCTS = "struct A { float4 p; }; struct B { float4 p; }; float4 take(B b) { return b.p; }\n"


def failure(project, body, extra=""):
    project.shader("a", f"{STRUCTS}float4 main(A a : A) : SV_Target {{ {body} }}", extra)
    return project.fail().text


@pytest.mark.parametrize(
    "body",
    [
        "return a.p > 0 ? 1 : 0;",
        "return a.p > 0 && a.p < 1;",
        "B b = a; return b.p;",
        "B b; b = a; return b.p;",
        "return take(a);",
        "for (int i = 0; i < a.p.x; i++) { } return i;",
    ],
)
def test_an_error_of_hlsl_2021_names_the_flag_that_mends_it(project, body):
    assert '"-HV 2018"' in failure(project, body)
    project.add('flags = ["-HV 2018"]')
    project.build()


@pytest.mark.parametrize(
    ("body", "extra"),
    [("return colour;", ""), ("B b = a.p.xy; return b.p;", ""), ("return i;", 'flags = ["-HV 2018"]')],
)
def test_other_errors_do_not(project, body, extra):
    assert "-HV" not in failure(project, body, extra)
