"""Code that bare DXC crashes on or silently changes, and what we do with it."""

import pytest

from dxbuild.container.reflection import reflect
from dxbuild.link.exports.compile import compile_with_exports
from dxbuild.link.request import Library
from tests.link.execute import constant, execute
from tests.link.workshop import DEBUG, PIXEL, runtime

HULL = """
struct Point { float4 p : P; };
struct Factors { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };
float level();
Factors factors() { return (Factors)level(); }
[shader("hull")] [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")]
[outputcontrolpoints(3)] [patchconstantfunc("factors")]
Point main(InputPatch<Point, 3> patch, uint i : SV_OutputControlPointID) { return patch[i]; }
"""
LEVEL = "export float level() { return 2; }"
STATIC = ("cbuffer C { float c; }; static float s = c * 2;", "s")
NOTHING = ("", "0")


def test_a_hull_shader_cannot_enter_a_library(shop):
    libraries = [shop.library("hull", HULL), shop.library("level", LEVEL)]
    assert shop.bare_crashes(libraries, "lib_6_6")
    assert "a hull shader into a library: 'main' in library 'hull'" in shop.refusal(libraries, "lib_6_6")
    kept = runtime(shop.output(libraries, "lib_6_6", exports=(("", "level"),))).functions
    assert [function.unmangled_name for function in kept] == ["level"]


def test_a_hull_shader_links_with_its_patch_constant_function(shop):
    hull = shop.library("hull", HULL)
    assert "calls factors()" in shop.refusal([hull], "hs_6_6")
    linked = shop.output([hull, shop.library("level", LEVEL)], "hs_6_6", exports=(("Hull", "main"),))
    assert reflect(linked).entry == "Hull"


def test_a_patch_constant_function_follows_its_hull_shader_through_an_export_map(shop):
    def compile(extra):
        return shop.dxc.compile(HULL.encode(), ["-T", "lib_6_6", *extra])

    outcome, problems = compile_with_exports(compile, (("Terrain_*", "*"),))
    assert (outcome.ok, problems) == (True, [])
    libraries = [Library("hull", None, outcome.data), shop.library("level", LEVEL)]
    assert shop.output(libraries, "hs_6_6", entry="Terrain_main")


def test_a_validators_error_is_passed_on(shop):
    libraries = shop.pair(("", "WaveMatch(1).x"), NOTHING)
    errors = shop.link(libraries, "ps_6_0").diagnostics
    assert "WaveMatch not valid in shader model ps_6_0" in errors[0].message
    assert errors[0].remedy


def test_an_unknown_profile(shop):
    libraries = shop.pair(NOTHING, NOTHING)
    assert shop.bare_crashes(libraries, "ps_9_9")
    for profile in ("ps_9_9", "ps_6_42", "ps_5_0", "ps_6_x", "ms_6_0", "lib_6_1", "rootsig_1_1", ""):
        assert f"cannot link to the profile '{profile}'" in shop.refusal(libraries, profile)


def test_a_resource_array_from_an_old_library(shop):
    array = ("Buffer<float> t[4];", "t[1][0]")
    libraries = shop.pair(NOTHING, array, profile="lib_6_3")
    assert shop.bare_crashes(libraries, "ps_6_6")
    assert "resource array 't' from lib_6_3 to ps_6_6" in shop.refusal(libraries)
    assert shop.output(libraries, "ps_6_5")
    assert shop.output(shop.pair(NOTHING, array))
    assert shop.output(shop.pair(NOTHING, ("Buffer<float> t;", "t[0]"), profile="lib_6_3"))


def halves(shop, entry_flags, other_flags, type="half"):
    entry = shop.library("entry", f"float f(float); {PIXEL} {{ return f(p.x); }}", *entry_flags)
    body = f"export float f(float x) {{ return ({type})x * ({type})x; }}"
    return [entry, shop.library("other", body, *other_flags)]


@pytest.mark.parametrize("entry_is_native", [False, True])
def test_mixed_16_bit_modes_would_change_the_precision(shop, entry_is_native):
    native = ["-enable-16bit-types"]
    libraries = halves(shop, native, [], "min16float") if entry_is_native else halves(shop, [], native)
    assert reflect(shop.bare_output(libraries)).features != reflect(libraries[1].data).features
    assert "'f(float)' in library 'other' (other.hlsl) has 16-bit values" in shop.refusal(libraries)
    assert "has 16-bit values" in shop.refusal(libraries, "lib_6_6")


def test_16_bit_modes_may_differ_where_nothing_depends_on_them(shop):
    native = ["-enable-16bit-types"]
    assert execute(shop.output(halves(shop, [], native, "float")))[0] == 4
    both = halves(shop, native, native)
    assert reflect(shop.output(both)).features == reflect(both[1].data).features


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_a_run_time_initialiser_would_be_lost_on_the_way_through_a_library(shop, flags):
    libraries = shop.pair(NOTHING, STATIC, *flags)
    assert execute(shop.output(libraries))[1] == 2 * constant(0, 0)
    merged = [Library("merged", None, shop.bare_output(libraries, "lib_6_6", "-Qkeep_reflect_in_dxil"))]
    assert "cbufferLoad" not in shop.text(shop.bare(merged, "ps_6_6", "-Vd").data)
    assert "the static 's' would never get its value in 'main'" in shop.refusal(libraries, "lib_6_6")
    assert "the static 's' would never get its value" in shop.refusal(merged)


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_initialisers_that_survive_a_library(shop, flags):
    entry, other = shop.pair(STATIC, NOTHING, *flags)
    merged = Library("merged", None, shop.output([entry, other], "lib_6_6"))
    assert execute(shop.output([merged]))[0] == 2 * constant(0, 0)
    entry, other = shop.pair(NOTHING, STATIC, *flags)
    merged = Library("merged", None, shop.output([other], "lib_6_6", exports=(("", "f"),)))
    assert execute(shop.output([entry, merged]))[1] == 2 * constant(0, 0)


def test_equal_statics_that_never_change_are_no_cause_for_doubt(shop):
    assert execute(shop.output(shop.pair(STATIC, STATIC, *DEBUG)))[:2] == (2 * constant(0, 0),) * 2


def test_groupshared_in_two_libraries(shop):
    entry = 'float f(); [shader("compute")] [numthreads(1, 1, 1)] void main() { g[0] = 1; g[1] = f(); }'
    sources = {"entry": entry, "other": "export float f() { return g[0]; }"}
    libraries = [shop.library(name, f"groupshared float g[4]; {text}") for name, text in sources.items()]
    assert "Definition already exists for global" in shop.bare(libraries, "cs_6_6").log
    assert "cannot share the groupshared 'g'" in shop.refusal(libraries, "cs_6_6")


def test_an_indexed_array_of_vectors_gets_a_remedy(shop):
    entry = f"float f(float3 a[2], int i); float g(int); {PIXEL} {{ float3 a[2] = {{p, p.xy}}; "
    other = "export float f(float3 a[2], int i) { return a[i].z; } export float g(int i) { return i; }"
    libraries = [shop.library("entry", entry + "return f(a, g(p.x)); }"), shop.library("other", other)]
    assert "Vector type" in shop.bare(libraries).log
    message = shop.refusal(libraries)
    assert "it may be in f(float3[2], int)" in message
    assert "g(int)" not in message


@pytest.mark.parametrize(
    "other", [("Texture2D<float> q;", "q[0..xx]"), ("Texture2D<float> q[];", "q[1][0..xx]")]
)
def test_an_error_that_the_linker_calls_a_success_is_refused(shop, other):
    array = "Texture2D<float> albedo[]%s;", "albedo[3][0..xx]"
    libraries = shop.pair((array[0] % "", array[1]), other)
    bare = shop.bare(libraries)
    assert bare.ok
    assert "error" in bare.log
    linked = shop.link(libraries)
    assert linked.data is None
    assert "a space of its own" in linked.diagnostics[0].remedy
    assert shop.output(shop.pair((array[0] % ": register(t0, space1)", array[1]), other))
