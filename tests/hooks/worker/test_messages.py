"""Reading what other programs print."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dxbuild.hooks.worker import messages


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("a.glsl:3:7: error: no", ("a.glsl", 3, 7, "no")),
        ("C:\\my game\\a.hlsl:3: fatal error: no: x", ("C:\\my game\\a.hlsl", 3, None, "no: x")),
        ("C:\\Files (x86)\\a.hlsl(3,7-9): error X3004: no\r\n", ("C:\\Files (x86)\\a.hlsl", 3, 7, "no")),
        ("a.slang(3): error 30015: no", ("a.slang", 3, None, "no")),
        ("error[E30015]: no\n --> a.slang:3:7\n  |", ("a.slang", 3, 7, "no")),
        ("a.frag\nERROR: a.frag:3: 'x' : no \nERROR: 1 compilation errors.", ("a.frag", 3, None, "'x' : no")),
        (
            "ERROR: Linking vertex stage: Missing entry",
            (None, None, None, "Linking vertex stage: Missing entry"),
        ),
        ("tool: error: no", (None, None, None, "no")),
        ("Segmentation fault", (None, None, None, "it failed")),
    ],
)
def test_each_tool_s_form_gives_its_place(log, expected):
    (error,) = messages.of_failure(log, "it failed")
    assert (error.severity, error.file, error.line, error.column, error.message) == ("error", *expected)


def test_of_a_success_only_warnings_are_kept():
    found = messages.of_success("a.frag\nWARNING: a.frag:2: old\n#include <metal_stdlib>\nerror: 0")
    assert [(each.severity, each.line, each.detail) for each in found] == [("warning", 2, "")]


@given(st.lists(st.sampled_from(["error", "warning", ": ", ":", "(", ")", "3", "a", "\n", " --> ", ","])))
def test_a_failure_always_has_an_error(pieces):
    assert any(found.severity == "error" for found in messages.of_failure("".join(pieces), "it failed"))
