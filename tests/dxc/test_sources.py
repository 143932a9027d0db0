"""Shader trees as people save them give the clean tree's bytes, and are tracked like it."""

import codecs
import os
import sys

import pytest

from dxbuild.container import sign
from tests.projects import Project, pixel

HEADER = "// The gain.\nstatic const float K = VALUE;\n"
ONCE = "#pragma once\n" + HEADER


@pytest.fixture(scope="module")
def clean(dxc):
    """What DXC gives for the clean tree, by the header's value."""
    sources = {value: HEADER.replace("VALUE", value) + pixel("K") for value in "12"}
    return {value: sign(dxc.compile(text.encode(), ["-T", "ps_6_0"]).data) for value, text in sources.items()}


@pytest.fixture
def check(clean):
    def build_and_edit(project, header, text=HEADER, saved=str.encode):
        for value, expected in clean.items():
            project.write(header, saved(text.replace("VALUE", value)))
            built = project.build()
            assert (project.read("a.dxil"), built.diagnostics) == (expected, [])
        assert project.build().ran == set()

    return build_and_edit


FORMS = {
    "UTF-8 with BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16 LE": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "Latin-1": lambda text: ("// © café\n" + text).encode("latin-1"),
    "Shift-JIS that ends in 5C": lambda text: text.replace("\n", " // 性能\r\n").encode("shift_jis"),
}


@pytest.mark.parametrize("form", FORMS)
def test_encodings_and_line_ends(project, check, form):
    project.shader("a", FORMS[form](pixel("K", "k.hlsli", "./k.hlsli")))
    check(project, "k.hlsli", ONCE, FORMS[form])


def test_backslashes_and_wrong_case(project, check):
    project.write("Shaders/Main.hlsl", pixel("K", "SUB\\Gain.HLSLI"))
    project.manifest("[shader.a]\nsource = 'shaders\\main.HLSL'\nprofile = 'ps_6_0'\ninclude = ['.\\INC\\']")
    check(project, "Inc/sub/gain.hlsli")


@pytest.mark.linux
def test_a_choice_that_case_leaves_open_names_both_files(project, check):
    project.write("Gain.h", "#error wrong file")
    project.shader("a", pixel("K", "gain.h"))
    check(project, "gain.h")
    project.write("a.hlsl", pixel("K", "GAIN.h"))
    assert "'Gain.h' or 'gain.h'" in project.fail().text


@pytest.mark.parametrize("other", ["./s/k.h", "s/../s/k.h", "S/K.h", "s\\k.h", "k.h", "missing/../s/k.h"])
def test_one_pragma_once_header_by_two_spellings(project, check, other):
    project.shader("a", pixel("K", "s/k.h", other), 'include = ["s"]')
    check(project, "s/k.h", ONCE)


def test_two_equal_pragma_once_headers_are_two_headers(project, check):
    for folder in "xy":
        project.write(f"{folder}/all.h", '#pragma once\n#include "own.h"\n')
    project.write("x/own.h", "")
    project.shader("a", pixel("K", "x/all.h", "./x/all.h", "y/all.h"))
    check(project, "y/own.h")


def test_include_cycles(project, check):
    project.write("y/other.h", '#pragma once\n#include "../x/k.h"\n')
    project.shader("a", pixel("K", "x/k.h"))
    check(project, "x/k.h", ONCE + '#include "../y/other.h"\n')
    project.write("x/k.h", '#include "k.h"\n')
    assert "nested too deeply" in project.fail().text


def test_lines_are_right_in_a_header_that_is_reached_twice(project):
    project.write("k.h", "#pragma once\n\nvoid f() { missing; }")
    project.shader("a", pixel("1", "k.h", "x/../k.h"))
    assert [(found.file, found.line) for found in project.fail().diagnostics] == [("k.h", 3)]


ODD = "my [v2] #1 $x é日 ~u41~"


def test_odd_characters_in_every_path(tmp_path, pool, check):
    project = Project(tmp_path / ODD, pool)
    project.write(f"-{ODD}/{ODD}.hlsl", pixel("K", "é日 [1].h"))
    project.manifest(f'[shader.a]\nsource = "-{ODD}/{ODD}.hlsl"\nprofile = "ps_6_0"\ninclude = ["inc {ODD}"]')
    check(project, f"inc {ODD}/é日 [1].h")
    project.write(f"-{ODD}/{ODD}.hlsl", "\nnonsense")
    assert project.json(LC_ALL="C")["diagnostics"][0]["file"] == f"-{ODD}/{ODD}.hlsl"
    project.write(f"-{ODD}/{ODD}.hlsl", pixel("K + 1", "é日 [1].h"))
    assert project.json(LC_ALL="C")["counts"]["compiled"] == 1


def test_paths_longer_than_260_characters(project, check):
    deep = "/".join(["a_folder_with_a_long_name_" * 3] * 4)
    project.root = type(project.root)("\\\\?\\" + str(project.root)) if os.name == "nt" else project.root
    project.shader("a", pixel("K", f"{deep}/k.h"))
    project.add(f'[shader.b]\nsource = "a.hlsl"\nprofile = "ps_6_0"\noutput = "{deep}/b.dxil"')
    check(project, f"{deep}/k.h")
    assert (project.root / "build/shaders/release" / deep / "b.dxil").read_bytes() == project.read("a.dxil")


def test_a_define_that_is_not_ascii(project, check):
    project.shader("a", "#include NAME\n" + pixel("K"), """defines = { NAME = '"é日.h"' }""")
    check(project, "é日.h")


@pytest.mark.parametrize("absolute", [False, True])
def test_files_outside_the_project(project, check, absolute):
    base = project.root.parent.as_posix() if absolute else ".."
    project.write("../Engine/a.hlsl", pixel("K", "k.h"))
    project.manifest(
        f'[shader.a]\nsource = "{base}/Engine/a.hlsl"\nprofile = "ps_6_0"\ninclude = ["{base}/SDK"]'
    )
    check(project, "../sdk/k.h")


@pytest.mark.linux
def test_symbolic_links(project, check):
    project.write("../sdk/v1/inc/entry.h", '#include "../k.h"')
    project.write("../sdk/v2/inc/entry.h", "static const float K = 9;")
    link = project.root / "linked"
    link.symlink_to("../sdk/v1/inc")
    project.shader("a", pixel("K", "linked/entry.h"))
    check(project, "../sdk/v1/k.h")
    link.unlink()
    link.symlink_to("../sdk/v2/inc")
    assert project.build().changed == {"a.dxil"}


def test_a_header_shared_with_cpp(project, check):
    project.shader("a", pixel("K", "shared.h"))
    check(
        project,
        "shared.h",
        f'#ifdef __cplusplus\n#include <cstdint>\n#include "absent.h"\n#else\n{HEADER}#endif\n',
    )


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("a.hlsl", b"", "is empty"),
        ("a.hlsl", codecs.BOM_UTF8 + b"\r\n", "is empty"),
        ("a.hlsl", POINTER, "Git LFS pointer"),
        ("k.h", POINTER, "Git LFS pointer"),
        ("k.h", HEADER.encode("utf-16-le"), "without a byte order mark"),
    ],
)
def test_what_is_not_source_is_named(project, file, content, said):
    project.shader("a", pixel("1", "k.h"))
    project.write("k.h", "")
    project.build()
    project.write(file, content)
    [error] = project.fail().diagnostics
    assert (error.file, said in error.message) == (file, True)


def test_an_unreadable_header_is_named_and_not_passed_over(project):
    project.write("inc/k.h", "")
    project.shader("a", pixel("1", "k.h"), 'include = ["inc"]')
    header = project.write("k.h", "")
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.CreateFile(str(header), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
        built = project.fail()
        _winapi.CloseHandle(handle)
    else:
        # Permissions do not bind root, but no one can read this file from its start.
        header.unlink()
        header.symlink_to("/proc/self/mem")
        built = project.fail()
    assert [(found.file, "cannot be read" in found.message) for found in built.diagnostics] == [("k.h", True)]
