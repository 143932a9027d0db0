"""A link's outputs: its bytes, its debug file and its map."""

import pytest

from dxbuild.container import Container, DigestState, digest_state, sign
from dxbuild.container.digest import with_digest
from dxbuild.container.edit import debug_name
from dxbuild.container.reflection import reflect
from dxbuild.link.request import Library
from tests.link.workshop import DEBUG

FIRST = "Buffer<float> zinc; cbuffer Frame : register(b2) { float time; };", "zinc[0] * time"
SECOND = "Buffer<float> argon; export void spare(int n) {}", "argon[0]"


def test_a_link_that_needs_no_mending_has_dxcs_bytes(shop):
    libraries = shop.pair(FIRST, SECOND)
    assert shop.output(libraries, flags=("-HV", "2021", "-O3")) == sign(shop.bare_output(libraries))
    stripped = shop.bare_output(libraries, "ps_6_6", "-Qstrip_reflect")
    assert shop.output(libraries, flags=("-Qstrip_reflect",), link_map=True) == sign(stripped)


def test_an_offline_library_is_not_signed(shop):
    assert digest_state(shop.link(shop.pair(FIRST, SECOND), "lib_6_x").data) is DigestState.UNSIGNED


def test_a_library_may_have_any_name(shop):
    entry, other = shop.pair(FIRST, ("static float n;", "++n"))
    assert shop.output([entry, Library("brouillard/é 霧", "a.hlsl", other.data), entry], "lib_6_6")


def test_the_map_shows_automatic_registers_which_follow_the_names(shop):
    libraries = shop.pair(FIRST, SECOND)
    whole = f"{FIRST[0]} {SECOND[0]} float4 main() : SV_Target {{ return {FIRST[1]} + {SECOND[1]}; }}"
    registers = [
        {binding.name: binding.register for binding in reflect(data).bindings}["zinc"]
        for data in (shop.compile(whole, "ps_6_6"), shop.bare_output(libraries))
    ]
    assert registers == [0, 1]
    idle = shop.library("idle", "export void rest() {}")
    assert shop.link([*libraries, idle], link_map=True, exports=(("Lit", "main"),)).link_map == (
        "Linked to ps_6_6\nMade by DXC's linker\n"
        "\nLibraries\n"
        "  entry  entry.hlsl  lib_6_6\n"
        "  other  other.hlsl  lib_6_6\n"
        "  idle   idle.hlsl   lib_6_6  unused\n"
        "\nExports\n"
        "  Lit  pixel  entry  was main\n"
        "\nFunctions\n"
        "  main  entry\n"
        "  f()   other  called by main\n"
        "\nDropped\n"
        "  spare(int)  other\n"
        "  rest()      idle\n"
        "\nBindings\n"
        "  b2  Frame  explicit   entry\n"
        "  t0  argon  automatic  other\n"
        "  t1  zinc   automatic  entry\n"
    )


@pytest.mark.parametrize("flags", [("-Zi",), ("-Zi", "-Od"), ("-Zi", "-Od", "-Zss")])
def test_the_debug_file_has_the_name_in_the_shader_and_every_source(shop, flags):
    linked = shop.link(shop.pair(FIRST, SECOND, *flags, "-Qembed_debug"), flags=flags)
    shader, debug = Container.parse(linked.data), Container.parse(linked.debug_file)
    assert "ILDB" not in shader
    assert linked.debug_name == debug_name(shader) == debug_name(debug) == f"{shader['HASH'][4:].hex()}.pdb"
    assert shader["HASH"][0] == ("-Zss" in flags)
    assert debug["DXIL"] == shader["DXIL"]
    assert all(source in shop.text(linked.debug_file) for source in (FIRST[0], SECOND[0]))


def test_debug_information_passes_through_a_linked_library(shop):
    merged = Library(
        "merged", None, shop.output(shop.pair(FIRST, SECOND, *DEBUG), "lib_6_6", flags=DEBUG[:2])
    )
    assert SECOND[0] in shop.text(shop.link([merged], flags=DEBUG[:2]).debug_file)


@pytest.mark.parametrize("profile", ["ps_6_6", "lib_6_6"])
def test_a_release_link_does_not_leak_a_debug_librarys_source(shop, profile):
    libraries = shop.pair(FIRST, SECOND, *DEBUG)
    assert "ILDB" in Container.parse(shop.bare_output(libraries, profile))
    linked = shop.link(libraries, profile)
    assert ("ILDB" in Container.parse(linked.data), linked.debug_file) == (False, b"")


def test_a_debug_link_says_when_it_has_no_debug_file(shop):
    (warning,) = shop.link(shop.pair(FIRST, SECOND), flags=("-Zi",)).diagnostics
    assert warning.remedy == "compile them with -Zi -Qembed_debug"


@pytest.mark.parametrize("method", ["linker", "source"])
def test_a_ray_tracing_resource_without_a_register_gets_a_warning(shop, method):
    rays = shop.library("rays", 'RWBuffer<float> hits; [shader("raygeneration")] void go() { hits[0] = 1; }')
    (warning,) = shop.link([rays], "lib_6_6", method=method).diagnostics
    assert "'hits' has no register" in warning.message
    assert shop.output(shop.pair(FIRST, SECOND), "lib_6_6", method=method)  # a later link gives them one


@pytest.mark.parametrize("method", ["linker", "source"])
@pytest.mark.parametrize("exports", [None, (("Renamed", "main"),)])
def test_a_preview_shader_keeps_its_marker(shop, monkeypatch, method, exports):
    """No compiler at hand has a preview model on every system, so this one is made to mark its results."""

    def marking(call):
        def marked(*arguments):
            outcome = call(*arguments)
            data = arguments[0] if len(arguments) == 1 else outcome.data  # only some validators return it
            if "-Vd" in repr(arguments[1:]) or not data.startswith(b"DXBC"):
                return outcome
            return outcome._replace(data=with_digest(data, b"\2" * 16))

        return marked

    libraries = shop.pair(FIRST, SECOND)
    for name in ("compile", "link", "validate"):
        monkeypatch.setattr(shop.dxc, name, marking(getattr(shop.dxc, name)))
    linked = shop.link(libraries, method=method, exports=exports)
    assert digest_state(linked.data) is DigestState.PREVIEW_BYPASS
