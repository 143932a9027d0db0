"""Code that bare DXC crashes on, changes or leaves in a form that translators refuse stays on the linker."""

import re

import pytest

from dxbuild.container import Container
from dxbuild.errors import DxbuildError
from dxbuild.ir import oddities
from dxbuild.link.mends.module_text import Assembly
from tests.link.execute import constant, execute
from tests.link.workshop import DEBUG, PIXEL


def pair(shop, entry, other, *flags):
    return [shop.library("entry", entry, *flags), shop.library("other", other, *flags)]


@pytest.mark.parametrize("flags", [(), DEBUG])
@pytest.mark.parametrize("profile", ["ps_6_6", "lib_6_6"])
def test_a_wave_operation_before_a_break_stays_in_its_loop(shop, profile, flags):
    waterfall = "for (;;) if (WaveReadLaneFirst(x) == x) { sum = WaveActiveSum(x); break; }"
    entry = f"float f(float); {PIXEL} {{ float x = f(p.x), sum = 0; {waterfall} return sum; }}"
    other = "export float f(float x) { return x + 1; }"
    guard = re.compile(r"break\.cond\S* = internal constant.*= load .*break\.cond.*br i1", re.S)
    assert guard.search(shop.text(shop.compile(other + entry, profile)))
    assert not guard.search(shop.text(shop.bare_output(pair(shop, entry, other), "ps_6_6")))
    assert guard.search(shop.text(shop.output(pair(shop, entry, other, *flags), profile, flags=flags)))


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_a_constant_one_may_reach_a_multiplication_by_a_matrix(shop, flags):
    entry = f"float4 f(float4); {PIXEL} {{ return f(float4(p.xyz, 1)); }}"
    other = "cbuffer C : register(b0) { float4x4 m; }; export float4 f(float4 v) { return mul(m, v); }"
    expected = sum(factor * constant(0, 16 * column) for column, factor in enumerate((2, 3, 5, 1)))
    linked = shop.output(pair(shop, entry, other, *flags), flags=flags)
    assert execute(linked)[0] == expected
    assert "alloca" not in shop.text(linked)


@pytest.mark.parametrize(("code", "value"), [("mad(a, b, a + 4)", 6), ("max(a, b)", 2), ("mad(b, a, 3)", 3)])
def test_a_constant_zero_may_reach_an_integer_operation(shop, code, value):
    entry = f"uint f(uint, uint); {PIXEL} {{ return f(p.x, 0); }}"
    linked = shop.output(pair(shop, entry, f"export uint f(uint a, uint b) {{ return {code}; }}"))
    assert execute(linked)[0] == value


@pytest.mark.parametrize("profile", ["ps_6_6", "lib_6_6"])
def test_a_matrix_whose_type_has_a_quoted_name(shop, profile):
    entry = f"uint2 f(uint2x2); {PIXEL} {{ return f(uint2x2(1, 2, p.x, p.y)).xyxy; }}"
    libraries = pair(shop, entry, "export uint2 f(uint2x2 m) { return m[0] + m[1]; }")
    linked = shop.output(libraries, profile)
    assert profile == "lib_6_6" or execute(linked) == (3, 5, 3, 5)


@pytest.mark.parametrize(
    ("call", "other", "oddity", "value"),
    [
        ("f(float3x1(p.xyz))", "float f(float3x1 m) { return m._21 * 2; }", oddities.VECTOR, 6),
        ("f(p.x)._11", "float2x1 f(float x) { return float2x1(1, x); }", oddities.VECTOR, 1),
    ],
)
def test_what_translators_refuse_is_cured(shop, call, other, oddity, value):
    libraries = pair(shop, f"{other.partition(' {')[0]}; {PIXEL} {{ return {call}; }}", f"export {other}")
    assert oddity in oddities.oddities(shop.bare_output(libraries, "ps_6_6", "-Vd"))
    linked = shop.output(libraries)
    assert (oddities.oddities(linked), execute(linked)[0]) == (set(), value)


def test_a_loop_keeps_one_back_edge(shop):
    waterfall = "for (;;) { uint u = WaveReadLaneFirst(k); if (u == k) { r = WaveActiveSum(u); break; } }"
    entry = f"uint f(uint); {PIXEL} {{ uint k = f(p.x), r; {waterfall} return r; }}"
    libraries = pair(shop, entry, "export uint f(uint x) { return x % 3; }")
    assert oddities.oddities(shop.output(libraries)) == set()


def test_an_edit_that_finds_nothing_fails(shop):
    assembly = Assembly(shop.dxc, "DXIL", Container.parse(shop.compile("void main() {}", "ps_6_0"))["DXIL"])
    with pytest.raises(DxbuildError, match="a missing thing"):
        assembly.replace("no such text", "", "a missing thing")
    with pytest.raises(DxbuildError, match="the entry point 'other'"):
        assembly.change_property("other", 0, str)
