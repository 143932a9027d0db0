"""What bare DXC drops from a link, and we put back."""

import pytest

from dxbuild.container import Container
from dxbuild.container.reflection import reflect
from dxbuild.link.model.read import read_library
from dxbuild.link.request import Library
from tests.link.execute import execute
from tests.link.workshop import DEBUG, PIXEL

OTHER = "cbuffer C : register(b0) { float c; }; export float f() { return c; }"
PAYLOAD = "struct [raypayload] Payload { float4 colour : read(caller) : write(%s); };"
MISS = '[shader("miss")] void %s(inout Payload p) { p.colour = 1; }'


def rooted(signature="CBV(b0)"):
    return f'float f(); [RootSignature("{signature}")] {PIXEL} {{ return f(); }}'


def root_signature(data):
    return Container.parse(data).get("RTS0")


@pytest.mark.parametrize("profile", ["lib_6_3", "lib_6_6", "lib_6_8", "lib_6_x"])
def test_a_root_signature_reaches_the_shader(shop, profile):
    libraries = [shop.library("entry", rooted(), profile=profile), shop.library("other", OTHER)]
    direct = root_signature(shop.compile(OTHER + rooted(), "ps_6_6"))
    assert root_signature(shop.bare_output(libraries)) == (direct if profile > "lib_6_6" else None)
    assert root_signature(shop.output(libraries)) == direct
    assert root_signature(shop.output(libraries, flags=("-Qstrip_rootsignature",))) is None


@pytest.mark.parametrize("first", ["lib_6_6", "lib_6_8"])
@pytest.mark.parametrize("between", ["lib_6_3", "lib_6_8"])
def test_a_root_signature_survives_a_link_to_a_library(shop, first, between):
    libraries = [
        shop.library("entry", rooted(), profile=first),
        shop.library("other", OTHER, profile=between),
    ]
    merged = Library("merged", None, shop.output(libraries, between, exports=(("Lit", "main"),)))
    direct = root_signature(shop.compile(OTHER + rooted(), "ps_6_5"))
    assert root_signature(shop.output([merged], "ps_6_5", entry="Lit")) == direct


@pytest.mark.parametrize("method", ["linker", "source"])
def test_a_root_signature_from_a_macro(project, shop, method):
    source = f'#define ROOT "CBV(b0), " "SRV(t1)"\n{OTHER} {PIXEL} {{ return f(); }}'
    project.write("main.hlsl", source)
    project.manifest(f"""
        defaults.dxil_flags = ["-rootsig-define", "ROOT"]
        library.main.source = "main.hlsl"
        link.whole = {{ libraries = ["main"], profile = "ps_6_6", method = "{method}" }}
    """)
    project.build()
    direct = shop.compile(source, "ps_6_6", "-rootsig-define", "ROOT")
    assert root_signature(project.read("whole.dxil")) == root_signature(direct) is not None
    project.write("main.hlsl", source.replace("ROOT", "OTHER"))
    assert "ROOT" in project.fail().text


def test_a_root_signature_must_cover_the_other_libraries(shop):
    libraries = [shop.library("entry", rooted("CBV(b1)")), shop.library("other", OTHER)]
    assert shop.refusal(libraries).startswith("entry.hlsl: the root signature does not fit the shader: b0")


def test_a_root_signature_that_may_have_been_stripped_is_mentioned(shop):
    libraries = [shop.library("entry", rooted(), "-Qstrip_reflect"), shop.library("other", OTHER)]
    (warning,) = shop.link(libraries).diagnostics
    assert "if 'main' has a [RootSignature], it was stripped" in warning.message


@pytest.mark.parametrize("flag", ["-Od", "-all-resources-bound", "-res-may-alias"])
def test_shader_flags_equal_a_direct_compiles(shop, flag):
    written = "RWByteAddressBuffer u : register(u1);", "u.Load(0)"
    libraries = shop.pair(("", "0"), written, flag, profile="lib_6_7")
    direct = shop.shader_flags(shop.compile(f"{written[0]} {PIXEL} {{ return u.Load(0); }}", "ps_6_7", flag))
    assert shop.shader_flags(shop.bare_output(libraries, "ps_6_7", flag)) != direct
    assert shop.shader_flags(shop.output(libraries, "ps_6_7")) == direct
    assert shop.shader_flags(shop.output(shop.pair(("", "0"), written), "ps_6_7", flags=(flag,))) == direct
    merged = Library("merged", None, shop.output(libraries, "lib_6_7"))
    assert shop.shader_flags(shop.output([merged], "ps_6_7")) == direct


def test_one_librarys_promise_does_not_bind_the_others(shop):
    libraries = [shop.library("entry", rooted(), "-all-resources-bound"), shop.library("other", OTHER)]
    assert shop.shader_flags(shop.output(libraries)) == []


def test_a_mended_shader_keeps_its_code_and_reflection(shop):
    libraries = [shop.library("entry", rooted()), shop.library("other", OTHER)]
    plain, mended = shop.output(libraries), shop.output(libraries, flags=("-all-resources-bound",))
    assert execute(mended) == execute(plain)
    assert reflect(mended) == reflect(plain)
    assert "typeAnnotations" not in shop.text(mended)


def payload_qualifiers(data):
    return list(read_library(data).payloads)


def payload_library(shop, name, writers="miss", *flags):
    return shop.library(name, PAYLOAD % writers + MISS % name, "-enable-payload-qualifiers", *flags)


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_payload_qualifiers_survive(shop, flags):
    libraries = [payload_library(shop, name, "miss", *flags) for name in ("sky", "fog")]
    assert payload_qualifiers(shop.bare_output(libraries, "lib_6_6")) == []
    linked = shop.output(libraries, "lib_6_6", flags=flags)
    assert payload_qualifiers(linked) == payload_qualifiers(libraries[0].data) != []


def test_payload_qualifiers_that_cannot_be_kept(shop):
    sky, fog = payload_library(shop, "sky"), payload_library(shop, "fog", "miss, caller")
    assert "the payload 'Payload' has different access qualifiers" in shop.refusal([sky, fog], "lib_6_6")
    assert "lib_6_5 cannot hold the access qualifiers" in shop.refusal([sky], "lib_6_5")


def test_an_amplification_shader_with_a_small_payload(shop):
    source = """struct P { uint a; }; [shader("amplification")] [numthreads(1, 1, 1)]
        void main() { P p = {1}; DispatchMesh(1, 1, 1, p); }"""
    libraries = [shop.library("entry", source)]
    assert "payload size 8 is greater" in shop.bare(libraries, "as_6_6").log
    linked, direct = shop.output(libraries, "as_6_6"), shop.compile(source, "as_6_6")
    assert Container.parse(linked)["PSV0"] == Container.parse(direct)["PSV0"]
    assert shop.output(libraries, "lib_6_6")


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_a_linked_library_may_pass_matrices_by_value(shop, flags):
    sources = {
        "middle": """float2x3 shift(float2x3 m);
            export float2x3 make(float x) { return shift(float2x3(1, 2, 3, 4, x, 6)); }
            export float pick(float2x3 m) { return m[0][1] * 10 + m[1][1]; }""",
        "shift": "export float2x3 shift(float2x3 m) { return m + 1; }",
        "entry": f"float2x3 make(float); float pick(float2x3); {PIXEL} {{ return pick(make(p.w)); }}",
    }
    middle, shift, entry = (shop.library(*each, *flags) for each in sources.items())
    assert "ExtractValue should only be used" in shop.bare([middle], "lib_6_6").log
    merged = Library("merged", None, shop.output([middle], "lib_6_6", imports=("shift",), flags=flags))
    assert execute(shop.output([entry, merged, shift], flags=flags))[0] == 38


@pytest.mark.parametrize("flags", [(), DEBUG])
def test_a_matrix_with_a_constant_row_may_pass_between_libraries(shop, flags):
    turn = "export float3x3 turn(float s) { return float3x3(1, 0, 0, 0, 2, -s, 0, s, 2); }"
    entry = f"float3x3 turn(float); {PIXEL} {{ return float4(mul(turn(p.w), p.xyz), 1); }}"
    libraries = [shop.library("entry", entry), shop.library("turn", turn)]
    assert "ExtractValue should only be used" in shop.bare(libraries).log
    libraries = [shop.library("entry", entry, *flags), shop.library("turn", turn, *flags)]
    assert execute(shop.output(libraries, flags=flags)) == (2, -29, 31, 1)


def test_an_older_library_profile_cannot_reflect_a_newer_ones_buffers(shop):
    linked = shop.link([shop.library("other", OTHER)], "lib_6_3")
    assert not reflect(linked.data).complete
    assert linked.diagnostics[0].remedy == "compile that library as lib_6_3, or link to lib_6_6"


def test_the_default_flags_keep_buffer_members_in_the_linked_reflection(shop):
    sources = {"entry": rooted(), "other": OTHER}
    plain = [shop.library(name, source, defaults=()) for name, source in sources.items()]
    assert reflect(shop.bare_output(plain)).missing == ("the layout of 'C'",)
    assert "reflection will lack the members of 'C'" in shop.link(plain).diagnostics[0].message
    (binding,) = reflect(shop.output([shop.library(*each) for each in sources.items()])).bindings
    assert [member.name for member in binding.layout.members] == ["c"]
