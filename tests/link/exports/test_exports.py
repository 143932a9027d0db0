"""Export maps, on links and on libraries."""

import pytest

from dxbuild.container import Container
from dxbuild.container.reflection import reflect
from dxbuild.link.exports.compile import compile_with_exports
from dxbuild.link.model.mangling import signature
from dxbuild.link.model.rdat_symbols import defined_functions
from dxbuild.link.request import Library
from tests.link.execute import execute
from tests.link.workshop import DEBUG, PIXEL

SOURCE = f"""
export float fog(float3 p, uint n) {{ return p.x * n; }}
export float fog(float d) {{ return d * 2; }}
export void fog_split(float d, out float r) {{ r = d; }}
namespace sky {{ export float haze() {{ return 3; }} }}
namespace sea {{ export float haze() {{ return 4; }} }}
[shader("raygeneration")] void rays() {{}}
{PIXEL} {{ return fog(p.x); }}
"""


def exported(data):
    return sorted(map(signature, defined_functions(data)))


def compiled(shop, exports, source=SOURCE):
    calls = []

    def compile(extra):
        calls.append(extra)
        return shop.dxc.compile(source.encode(), ["-T", "lib_6_6", *extra])

    return *compile_with_exports(compile, exports), len(calls)


@pytest.mark.parametrize(
    ("exports", "expected"),
    [
        ({"": "fog"}, ["fog(float)", "fog(float3, uint)"]),
        ({"": "fog( float3,dword )"}, ["fog(float3, uint)"]),
        ({"Split": "fog_split(in float, out float32_t)"}, ["Split(float, inout float)"]),
        ({"Near": "fog(float)", "Far": "fog(float3, uint)"}, ["Far(float3, uint)", "Near(float)"]),
        ({"A": "rays", "B": "rays", "": "rays"}, ["A()", "B()", "rays()"]),
        ({"rays": "main", "main": "rays"}, ["main()", "rays"]),
        ({"": "sky::haze"}, ["sky::haze()"]),
        ({"": "haze(void)"}, ["sea::haze()", "sky::haze()"]),
        ({"": "f*_*t"}, ["fog_split(float, inout float)"]),
        ({"": "*(float)"}, ["fog(float)"]),
        ({"mist_*": "fog_*"}, ["mist_split(float, inout float)"]),
        ({"": "[shader]"}, ["main", "rays()"]),
        ({"Game_*": "[shader]"}, ["Game_main", "Game_rays()"]),
    ],
)
def test_what_a_map_exports(shop, exports, expected):
    exports = tuple(exports.items())
    assert exported(shop.output([shop.library("all", SOURCE)], "lib_6_6", exports=exports)) == expected
    outcome, problems, _ = compiled(shop, exports)
    assert (exported(outcome.data), problems) == (expected, [])


@pytest.mark.parametrize(
    ("exports", "expected"),
    [
        ((("", "fgo_split"),), "did you mean 'fog_split'?"),
        ((("", "fog(int)"),), "did you mean 'fog(float)' or 'fog(float3, uint)'?"),
        ((("", "::haze"),), "did you mean 'sea::haze()' or 'sky::haze()'?"),
        ((("", "rain*"),), "cannot export 'rain*': nothing matches it"),
        ((("a b", "rays"),), "'a b' cannot be the name of an export"),
        ((("a;b", "rays"),), "'a;b' cannot be the name of an export"),
        ((("a*", "rays"),), "'a*' cannot be the name of an export"),
        ((("One", "fog*"),), "matches several names"),
        ((("main", "rays"), ("", "main")), "'rays()' and 'main' would share the exported name 'main'"),
        ((("fog", "rays"), ("", "fog(float)")), "would share the exported name 'fog'"),
        ((), "no function"),
    ],
)
def test_maps_that_are_wrong(shop, exports, expected):
    assert expected in shop.refusal([shop.library("all", SOURCE)], "lib_6_6", exports=exports)
    outcome, (problem,), _ = compiled(shop, exports)
    assert not outcome.ok
    assert expected in f"{problem.message} {problem.remedy}"


def test_a_library_compiles_once_if_it_fails_or_the_map_changes_nothing(shop):
    assert compiled(shop, (("", "*"),))[1:] == ([], 1)
    outcome, problems, calls = compiled(shop, (("", "f"),), "oops")
    assert ("oops" in outcome.log, problems, calls) == (True, [], 1)


def test_a_map_may_name_an_unmarked_function_and_an_entry_point_as_a_function(shop):
    source = f"float twice(float x) {{ return 2 * x; }} float other() {{ return 1; }} {PIXEL} {{ return p; }}"
    outcome, problems, _ = compiled(shop, (("", "twice"), ("plain", "main(float4)")), source)
    assert (exported(outcome.data), problems) == (["plain(float4)", "twice(float)"], [])
    assert not compiled(shop, (("", "tw*"),), source)[0].ok


def test_all_entry_points_gives_the_same_bytes_each_time(shop):
    libraries = [shop.library(f"r{n}", f'[shader("raygeneration")] void rays{n}() {{}}') for n in range(12)]
    assert len({shop.output(libraries, "lib_6_6", exports=(("", "[shader]"),)) for _ in range(6)}) == 1


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_a_shaders_entry_is_renamed(shop, flags):
    libraries = [shop.library("all", SOURCE + "// @main", *flags)]
    assert not shop.link(libraries, exports=(("", "main"), ("", "fog"))).data
    for entry in ("main", "Lit"):
        linked = shop.output(libraries, entry=entry, exports=(("Lit", "main"),), flags=flags)
        assert execute(linked, "Lit")[0] == 4
        assert reflect(linked).entry == "Lit"
        assert b"Lit\0" in Container.parse(linked)["PSV0"]
        assert ("// @main" in shop.text(linked)) == bool(flags)
    assert "can only rename the entry point 'main'" in shop.refusal(libraries, exports=(("Lit", "fog"),))


def test_a_links_output_is_another_links_input_in_either_order(shop):
    merged = shop.output([shop.library("all", SOURCE)], "lib_6_6", exports=(("mist", "fog(float)"),))
    entry = shop.library("entry", f"float mist(float); {PIXEL} {{ return mist(p.y); }}")
    libraries = [Library("merged", None, merged), entry]
    assert "conflicting compiler versions" in shop.bare(libraries).log
    assert execute(shop.output(libraries))[0] == execute(shop.output(libraries[::-1]))[0] == 6
