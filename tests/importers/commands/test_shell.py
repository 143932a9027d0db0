import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dxbuild.importers.commands.arguments import sort_arguments, split_words
from dxbuild.importers.commands.shell import find_commands

WORDS = ["-T", "ps_6_0", "a.hlsl"]


def found(text):
    return [(command.folder, command.program, command.words) for command in find_commands(text, "/here")]


@pytest.mark.parametrize(
    ("text", "folder"),
    [
        ("dxc -T ps_6_0 a.hlsl", "."),
        (r"  12>C:\Program Files (x86)\Windows Kits\10\bin\x64\DXC.EXE -T ps_6_0 a.hlsl > NUL 2>&1", "."),
        (r'@"C:\My Tools\dxc.exe" -T ps_6_0 a.hlsl || exit /b 1', "."),
        ("\x1b[32m[3/20]\x1b[0m cd /w/b && /opt/dxc/bin/dxc-3.7 -T ps_6_0 a.hlsl && touch x", "/w/b"),
        (r'[1/2] cmd.exe /C "cd /D C:\w\b && dxc.exe -T ps_6_0 a.hlsl"', "C:/w/b"),
        (r"C:\game\shaders>dxc -T ps_6_0 a.hlsl ", "C:/game/shaders"),
        ("cd /data && dxc -T ps_6_0 a.hlsl", "/data"),
        ("  ~~~^\nC:\\fx>dxc -T ps_6_0 a.hlsl", "C:/fx"),
        ("+ cd fx\n++ dxc -T ps_6_0 'a.hlsl' # a comment", "fx"),
        ("cd fx && make\ndxc -T ps_6_0 a.hlsl; echo done", "."),
        ("pushd a\npopd\ncd /d %~dp0fx\r\n%DXC% -T ^\r\n  ps_6_0 a.hlsl\r\n", "/here/fx"),
        ("make[1]: Entering directory '/w/fx'\n\tdxc -T \\\n  ps_6_0 a.hlsl", "/w/fx"),
        ("make: Entering directory '/w'\nmake: Leaving directory '/w'\n${DXC} -T ps_6_0 a.hlsl", "."),
        ("2026-01-01T10:00:00Z Command 'dxc -T ps_6_0 a.hlsl' isn't known", "."),
        ("PATH='/opt/bin' dxc -T ps_6_0 a.hlsl", "."),
    ],
)
def test_a_command_is_found_as_tools_print_it(text, folder):
    assert found(text) == [(folder, "dxc", WORDS)]


@pytest.mark.parametrize(
    "text",
    [
        "rem dxc -T ps_6_0 a.hlsl",
        ":: dxc -T ps_6_0 a",
        "# dxc -T ps_6_0 a",
        "echo dxc -T ps_6_0 a.hlsl",
        "dxc --version",
        "dxc failed : error code 0x80070002",
        "if not exist dxc.exe goto done",
    ],
)
def test_what_does_not_compile_is_passed_over(text):
    assert found(text) == []


def test_two_commands_on_a_line_and_another_program():
    text = "dxc -T ps_6_0 a.hlsl & fxc -T ps_6_0 a.hlsl\nwrapper.py -T ps_6_0 a.hlsl"
    assert found(text) == [(".", "dxc", WORDS), (".", "fxc", WORDS), (".", "", [])]


@pytest.mark.parametrize("variable", ["%1", "%~n1", "%%f", "%OUT%", "!name!", "$f", "${f}", "$(Out)"])
def test_variables_are_reported_with_their_line(variable):
    (command,) = find_commands(f"\ndxc -T ps_6_0 \\\n {variable}.hlsl", "/here")
    assert (command.line, command.variables) == (2, [variable])


@given(st.lists(st.text("ab =;&|>#é(/", min_size=1).map("-D{}".format), max_size=4))
def test_words_survive_each_systems_quoting(defines):
    words = [*WORDS, *defines]
    assert found(shlex.join(["dxc", *words])) == [(".", "dxc", words)]
    quoted = subprocess.list2cmdline([f"{word} " for word in defines])
    assert found(f"dxc.exe -T ps_6_0 a.hlsl {quoted}")[0][2] == [*WORDS, *(f"{word} " for word in defines)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r'/I "C:\My Game\inc"  -Zpr', ["/I", r"C:\My Game\inc", "-Zpr"]),
        (r'/I"C:\out\" -Zi', ["/IC:\\out\\", "-Zi"]),
        (r"-D S=\"a\" -Zi", ["-D", 'S="a"', "-Zi"]),
    ],
)
def test_free_text_splits_as_people_mean_it(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize("source", ["a.hlsl", "/Data/a.hlsl", "/tmp/a.hlsl", "/Users/me/a.hlsl"])
def test_the_source_is_told_from_options_and_their_values(source):
    words = f"-HV 2021 -Zi {source} -fvk-t-shift 0 all /I/usr/include /Fo/tmp/a.cso -I /Inc".split()
    arguments = sort_arguments(words, str)
    assert arguments.files == [source]
    assert arguments.flags == ["-HV", "2021", "-Zi", "-fvk-t-shift", "0", "all"]
    assert (arguments.include, arguments.named) == (["/usr/include", "/Inc"], {"Fo": ["/tmp/a.cso"]})
