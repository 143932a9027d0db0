"""Names: entry points, duplicates, undefined functions, and inputs that are no use."""

import re

import pytest

from dxbuild.container import Container, sign
from dxbuild.container.parts import compiler_version
from dxbuild.link.model.mangling import signature
from dxbuild.link.model.rdat_symbols import defined_functions, imported_functions
from dxbuild.link.request import Library
from tests.link.workshop import PIXEL, text_of

ENTRY = f"float shade(float3); {PIXEL} {{ return shade(p.xyz); }}"
SHADE = """float fog(float3, uint); float rain(); float snow();
export float shade(float3 p) { return fog(p, 2) + rain(); }
export float winter() { return snow(); }"""


@pytest.fixture
def incomplete(shop):
    return [shop.library("entry", ENTRY), shop.library("shade", SHADE)]


def test_every_reachable_undefined_function_is_reported_with_its_chain(shop, incomplete):
    near = shop.library("weather", "export float fog(float3 p, int n) { return n; }")
    assert shop.bare([*incomplete, near]).log.count("Cannot find definition") == 1
    linked = shop.link([*incomplete, near])
    assert list(map(signature, linked.undefined)) == ["fog(float3, uint)", "rain()"]
    assert text_of(linked.diagnostics[0]) == (
        "shade.hlsl: undefined function 'fog(float3, uint)'\n"
        "  main, in library 'entry' (entry.hlsl)\n"
        "  calls shade(float3), in library 'shade' (shade.hlsl)\n"
        "  calls float fog(float3, uint)\n"
        "  library 'weather' (weather.hlsl) defines float fog(float3, int)\n"
        "make the declaration and the definition agree, best through a shared header"
    )
    assert "mark its definition `export`" in linked.diagnostics[1].remedy


@pytest.mark.parametrize(
    ("definition", "flags", "expected"),
    [
        ("int shade(half h) { return 1; }", (), "defines int shade(half)"),
        ("float Shade(half h) { return 1; }", (), "defines float Shade(half)"),
        ("float shade(half h) { return 1; }", ("-enable-16bit-types",), "give that flag to both"),
    ],
)
def test_near_matches(shop, definition, flags, expected):
    entry = shop.library("entry", ENTRY.replace("float3", "half").replace("xyz", "x"))
    assert expected in shop.refusal([entry, shop.library("other", f"export {definition}", *flags)])


def test_a_library_may_leave_only_declared_imports_unresolved(shop, incomplete):
    assert len(imported_functions(shop.bare_output(incomplete, "lib_6_6"))) == 3
    assert 'imports = ["snow"]' in shop.refusal(incomplete, "lib_6_6", imports=("fog(float3, uint)", "r*"))
    linked = shop.output(incomplete, "lib_6_6", imports=("fog", "rain"), exports=(("", "main"),))
    assert sorted(map(signature, imported_functions(linked))) == ["fog(float3, uint)", "rain()"]


def test_all_problems_come_in_one_go(shop, incomplete):
    twice = [shop.library(name, "export float idle() { return 1; }") for name in ("a", "b")]
    linked = shop.link([*incomplete, *twice], "vs_6_6", flags=("-setprivate", "x"))
    assert [diagnostic.message for diagnostic in linked.diagnostics] == [
        "a link cannot take the flag -setprivate",
        "'idle()' is defined twice",
        "'main' in library 'entry' (entry.hlsl) is a pixel shader, but the profile is vs_6_6",
        "undefined function 'fog(float3, uint)'",
        "undefined function 'rain()'",
    ]
    assert linked.diagnostics[1].detail == "  in library 'a' (a.hlsl)\n  in library 'b' (b.hlsl)"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("float4 main() : SV_Target { return 1; }", "put [shader(\"pixel\")] before 'main'"),
        ("export float4 main() { return 1; }", "'main()' in library 'one' (one.hlsl) is not an entry point"),
        ('[shader("pixel")] void Main() {}', "did you mean 'Main'?"),
        ('[shader("raygeneration")] void main() {}', 'set profile = "lib_6_6"'),
    ],
)
def test_entry_points_that_are_missing_or_unfit(shop, source, expected):
    assert expected in shop.refusal([shop.library("one", source)])


def test_helpers_in_a_shared_header_do_not_clash_under_the_defaults(shop):
    helper = "[noinline] float twice(float x) { return x * 2; } cbuffer C { float c; };", "twice(c)"
    plain = shop.pair(helper, helper, profile="lib_6_x", defaults=())
    assert "Definition already exists" in shop.bare(plain).log
    assert shop.output(shop.pair(helper, helper, profile="lib_6_x"))
    assert shop.output(shop.pair(helper, helper), "lib_6_6")


def test_libraries_of_different_compilers(shop):
    entry, other = shop.pair(("", "0"), ("", "1"))
    foreign = Container.parse(other.data)
    foreign["VERS"] = compiler_version.encode(compiler_version.CompilerVersion(1, 2, commit_sha="abc"))
    libraries = [entry, Library("vendor", "vendor.dxil", foreign.to_bytes())]
    assert "conflicting compiler versions" in shop.bare(libraries).log
    assert "library 'vendor' (vendor.dxil): DXC 1.2.0 (abc)" in shop.refusal(libraries)


def test_an_assembled_library_names_no_compiler_and_links(shop):
    entry, other = shop.pair(("", "0"), ("", "1"))
    text = re.sub(r'!"dxc[^"]*"', '!"another tool"', shop.text(other.data))
    assembled = Container.parse(shop.dxc.assemble(text.encode()).data)
    assembled.pop("VERS", None)
    assert shop.output([entry, Library("vendor", "vendor.dxil", assembled.to_bytes())])


@pytest.mark.parametrize("method", ["linker", "source"])
def test_a_mistyped_flag_is_refused(shop, method):
    libraries = shop.pair(("", "0"), ("", "1"))
    message = shop.refusal(libraries, flags=("-Qstrip_rootsignatur",), method=method)
    assert "Unknown argument: '-Qstrip_rootsignatur'" in message


def test_inputs_that_are_not_libraries(shop):
    good = shop.library("entry", ENTRY).data
    emptied = Container.parse(good)
    emptied["DXIL"] = emptied["DXIL"][:40]
    for data, expected in [
        (b"", "not a DXIL container"),
        (b"version https://git-lfs.github.com/spec/v1", "not a DXIL container"),
        (good[:100], "truncated or corrupt"),
        (sign(good)[:-1] + b"\1", "its digest does not match"),
        (emptied.to_bytes(), "truncated or corrupt"),
        (shop.compile("void main() {}", "ps_6_0"), "it is not a library"),
    ]:
        message = shop.refusal([Library("vendor", "vendor.dxil", data)])
        assert message.startswith("vendor.dxil: library 'vendor' cannot be linked")
        assert expected in message
    assert defined_functions(b"junk") == imported_functions(b"junk") == []
    assert "no libraries" in shop.refusal([])
    assert "no function to export" in shop.refusal([shop.library("empty", "")], "lib_6_6")
