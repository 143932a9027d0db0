"""What a direct compile tells the driver about a wave's lanes survives a link."""

import re

import pytest

from dxbuild.link.request import Library
from tests.link.workshop import DEBUG

PIXEL = '[shader("pixel")] float4 main(float4 p : P, nointerpolation uint i : I) : SV_Target'
ARRAY = "Texture2D<float> t[] : register(t0, space1);"
LOOKUP = "export float f(uint i) { return t[i][0..xx]; }"
PASSED = f"float f(uint); {PIXEL} {{ return f(NonUniformResourceIndex(i)); }}"
WATERFALL = """export float f(float x) {
    float sum = 0;
    for (;;) if (WaveReadLaneFirst(x) == x) { sum = WaveActiveSum(x); break; }
    return sum; }"""


def marks(shop, data):
    return re.findall(r"call .*@dx\.op\.createHandle\w*\(.* i32 %.*i1 (\w+)\)", shop.text(data))


def pair(shop, entry, other, *flags, **settings):
    return [shop.library(*each, *flags, **settings) for each in (("entry", entry), ("other", other))]


@pytest.mark.parametrize(
    ("entry", "other", "profile"),
    [
        (PASSED, ARRAY + LOOKUP, "ps_6_6"),
        (PASSED, ARRAY + LOOKUP, "ps_6_0"),
        (
            PASSED,
            "export float f(uint i) { Buffer<float> b = ResourceDescriptorHeap[i]; return b[0]; }",
            "ps_6_6",
        ),
        (
            f"{ARRAY} uint f(uint); {PIXEL} {{ return t[f(i)][0..xx]; }}",
            "export uint f(uint i) { return NonUniformResourceIndex(i + 1); }",
            "ps_6_6",
        ),
    ],
)
def test_a_non_uniform_index_stays_one(shop, entry, other, profile):
    libraries = pair(shop, entry, other)
    assert marks(shop, shop.compile(other + entry, profile)) == ["true"]
    assert marks(shop, shop.bare_output(libraries, profile)) == ["false"]
    assert marks(shop, shop.output(libraries, profile)) == ["true"]
    assert marks(shop, shop.output(pair(shop, entry, other, *DEBUG), profile, flags=DEBUG)) == ["true"]


@pytest.mark.parametrize("profile", ["lib_6_3", "lib_6_6"])
def test_a_non_uniform_index_stays_one_in_a_linked_library(shop, profile):
    libraries = pair(shop, PASSED, ARRAY + LOOKUP, profile=profile)
    merged = Library("merged", None, shop.output(libraries, profile, exports=(("", "main"),)))
    assert "!dx.nonuniform" in shop.text(merged.data)
    assert marks(shop, shop.output([merged], "ps_6_3")) == ["true"]


@pytest.mark.parametrize("index", ["material + 1", "WaveReadLaneFirst(i)"])
def test_an_index_that_is_surely_uniform_costs_nothing(shop, index):
    entry = f"cbuffer C {{ uint material; }}; float f(uint); {PIXEL} {{ return f({index}); }}"
    assert marks(shop, shop.output(pair(shop, entry, ARRAY + LOOKUP))) == ["false"]


def test_an_index_that_crosses_nothing_keeps_dxcs_bytes(shop):
    entry = f"{ARRAY} float f(); {PIXEL} {{ return t[i][0..xx] + f(); }}"
    libraries = pair(shop, entry, "export float f() { return 1; }")
    assert marks(shop, shop.output(libraries)) == ["false"]


@pytest.mark.parametrize("flags", [(), DEBUG])
@pytest.mark.parametrize("profile", ["ps_6_6", "lib_6_6"])
def test_a_wave_operation_before_a_break_stays_in_its_loop(shop, profile, flags):
    entry = f"float f(float); {PIXEL} {{ return f(p.x); }}"
    guard = re.compile(r"break\.cond\S* = internal constant.*= load .*break\.cond.*br i1", re.S)
    libraries = pair(shop, entry, WATERFALL, *flags)
    assert guard.search(shop.text(shop.compile(WATERFALL + entry, profile)))
    assert not guard.search(shop.text(shop.bare_output(pair(shop, entry, WATERFALL), "ps_6_6")))
    assert guard.search(shop.text(shop.output(libraries, profile, flags=flags)))


def test_helper_lanes_need_a_library_that_can_hold_them(shop):
    entry = f"float f(float); [WaveOpsIncludeHelperLanes] {PIXEL} {{ return f(p.x); }}"
    other = "export float f(float x) { return WaveActiveSum(x); }"
    (warning,) = shop.link(pair(shop, entry, other), "ps_6_7").diagnostics
    assert "as lib_6_7 or later" in warning.remedy
    assert "helper-lanes" in shop.text(shop.output(pair(shop, entry, other, profile="lib_6_7"), "ps_6_7"))
