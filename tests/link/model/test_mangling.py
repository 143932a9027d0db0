import pytest
from hypothesis import given
from hypothesis import strategies as st

from dxbuild.link.model.mangling import PREFIX, bare_name, declaration, signature
from dxbuild.link.model.rdat_symbols import imported_functions
from tests.link.workshop import Workshop

TYPES = """
struct S { float a; }; class C { float x; }; enum E { A }; namespace N { struct T { int b; }; }
template <typename T, int n> struct W { T v[n]; };
"""
NUMBERS = ["bool", "int", "uint", "half", "float", "double", "int64_t", "uint64_t"]
VALUES = [
    *(scalar + shape for scalar in NUMBERS for shape in ("", "3", "2x4")),
    *("min16float", "min16int2", "min16uint", "int8_t4_packed", "S", "C", "E", "N::T", "RayDesc"),
    *("W<float3, 2>", "W<S, 32>"),
]
OBJECTS = ["Texture2D<float4>", "SamplerState", "RWStructuredBuffer<S>", "Texture2DMS<uint2, 4>"]
PARAMETERS = st.one_of(
    st.tuples(st.sampled_from(VALUES), st.sampled_from(["", "", "[2]", "[17][3]"])),
    st.tuples(st.sampled_from([*OBJECTS, "inout float", "inout int3", "inout float3x3"]), st.just("")),
)


@given(st.sampled_from(["void", *VALUES]), st.lists(PARAMETERS, max_size=14), st.booleans())
def test_dxcs_names_read_back_as_they_were_declared(dxc, result, parameters, nested):
    declared = ", ".join(f"{type} p{n}{bounds}" for n, (type, bounds) in enumerate(parameters))
    arguments = ", ".join(f"p{n}" for n in range(len(parameters)))
    name, around = ("N::M::fog", "namespace N { namespace M { %s } }") if nested else ("fog", "%s")
    call = f"export void call({declared}) {{ {name}({arguments}); }}"
    data = Workshop(dxc).compile(TYPES + around % f"{result} fog({declared});" + call, "lib_6_x")
    (mangled,) = imported_functions(data)
    assert declaration(mangled) == f"{result} {name}({', '.join(map(''.join, parameters))})"
    assert bare_name(mangled) == "fog"


@pytest.mark.parametrize(
    ("mangled", "expected"),
    [
        ("main", "main"),
        ("\1?i@@YAXFG$f16@@Z", "i(int16_t, uint16_t, half)"),
        ("\1??$pick@M@@YAMM@Z", "pick<float>(float)"),
        ("\1?area@Disc@@QAAMM@Z", "Disc::area(float)"),
        ("\1??HDisc@@QAAMU0@@Z", "Disc::operator+(Disc)"),
        ("\1?cut@@YAX", "?cut@@YAX"),
    ],
)
def test_other_names(mangled, expected):
    assert signature(mangled) == expected


@given(st.text("?@$0129ABCHIMUVWXYZ_f", max_size=40))
def test_no_name_raises_or_shows_the_raw_prefix(text):
    assert "\1" not in signature(PREFIX + text)
