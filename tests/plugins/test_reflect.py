import json
import re

import pytest

from tests.plugins.native import compile_program, run_program
from tests.tools import VECTORS

CAMERA = """
struct Fog { float3 colour; float density; };
cbuffer Camera { float2 jitter; float3 eye; float weights[COUNT]; Fog fog[2]; };
cbuffer Frame { float time; };
float4 main() : SV_Target { return time + jitter.x + weights[0]; }
"""
ODD = """
struct Base { float a; };
struct Empty {};
struct Derived : Base { float2 b; Empty e; uint x : 3; uint y : 9; int z : 30; double d; half h; };
template <typename T> struct Box { T v; };
cbuffer Light {
    Derived derived; Box<float3> one[1]; Box<int2> two[2][2]; float near; float near_; half3 small;
    float1x3 thin; double3x3 wide; bool3 flags; float matches; float padding34; Base Box_float_; float Mine;
};
cbuffer same { float same; };
cbuffer variants { float last; };
ConstantBuffer<Base> many[4];
float4 main() : SV_Target { return near + many[1].a + same + last; }
"""


@pytest.mark.parametrize("plugins", ["[plugin.strip]\n[plugin.reflect]", "[plugin.reflect]\n[plugin.strip]"])
def test_json_is_complete_beside_a_stripped_shader(project, plugins):
    project.shader("a", CAMERA, 'defines = { COUNT = 2 }\nformats = ["dxil", "spirv"]')
    project.add(plugins)
    assert project.build().diagnostics == []
    reflection = json.loads(project.read("a.json"))
    assert reflection["complete"]
    members = reflection["bindings"][0]["layout"]["members"]
    assert {m["name"]: m["offset"] for m in members} == {"jitter": 0, "eye": 16, "weights": 32, "fog": 64}
    assert b"STAT" not in project.read("a.dxil")


def test_a_link_of_stripped_libraries_is_reflected(project):
    project.write("lib.hlsl", CAMERA.replace("float4 main", '[shader("pixel")] float4 main'))
    project.add('[library.lib]\nsource = "lib.hlsl"\ndefines = { COUNT = 2 }')
    project.add('[link.whole]\nlibraries = ["lib"]\nprofile = "ps_6_6"\n[plugin.strip]\n[plugin.reflect]')
    assert project.build().diagnostics == []
    assert b"offsetof(Mine, eye) == 16" in project.read("whole.buffers.h")


def test_it_says_when_dxc_left_the_data_out(project):
    project.shader("a", CAMERA, 'defines = { COUNT = 2 }\nflags = ["-Qstrip_reflect"]')
    project.add("[plugin.reflect]")
    assert "plugin 'reflect': 'a' lacks the names of resources" in project.build().text
    assert not json.loads(project.read("a.json"))["complete"]


@pytest.mark.linux
def test_cpp_puts_each_member_where_dxc_lists_it(project, dxc):
    project.shader("cb", (VECTORS / "src/ps_cbuffers.hlsl").read_text())
    project.write("odd.hlsl", ODD)
    project.add('[shader.odd-one]\nsource = "odd.hlsl"\nprofile = "ps_6_6"\nflags = ["-enable-16bit-types"]')
    project.add('[plugin.reflect]\nnamespace = "game::gpu"')
    project.build()
    listing = "".join(dxc.disassemble(project.read(f"{n}.dxil")).data.decode() for n in ("cb", "odd-one"))
    listed = {name: int(at) for name, at in re.findall(r"(\w+)(?:\[\d+\])*;+ +; Offset: +(\d+)", listing)}
    places = {f"n.{name}": listed[name] for name in ("afterStruct", "tail", "big", "neverRead")}
    places |= {f"l.{name}": listed[name] for name in ("two", "thin", "flags", "padding34")}
    places |= {
        "n.rig.last": listed["rig"] + 168,
        "n.grid[1][2]": listed["tail"] - 4,
        "n.bones[1][3][2]": listed["bones"] + 64 + 48 + 8,
        "l.wide[2][2]": listed["flags"] - 16,
    }
    prints = "".join(f'printf("%td ", (char *)&{place} - (char *)&{place[0]});' for place in places)
    program = f"""
        #include <stdio.h>
        #include "cb.buffers.h"
        #include "odd-one.buffers.h"
        int main() {{ game::gpu::cb::Nested n; game::gpu::odd_one::Light l; {prints} }}
    """
    found = run_program(project, "g++", program, "-Wno-shadow").split()
    assert dict(zip(places, map(int, found), strict=True)) == places


@pytest.mark.linux
def test_a_mismatch_fails_the_games_build(project):
    project.shader("a", CAMERA, "permutations = { COUNT = [1, 2] }")
    project.add("[plugin.reflect]")
    project.build()
    program = """
        #include "a.buffers.h"
        struct MyFog { float colour[3], density; };
        struct Mine { float jitter[2], gap[2], eye[3], gap2, weights[2][4]; MyFog fog[2]; };
        static_assert(shaders::a::variants::COUNT_2::Camera::matches<Mine>(), "");
        int main() { shaders::a::Frame frame = {}; return frame.time > 0; }
    """
    run_program(project, "g++", program)
    mistakes = {
        ("gap[2], ", ""): "Camera.eye has offset 16 in HLSL",
        ("colour[3], density", "density, colour[3]"): "Fog.density has offset 12 in HLSL",
        ("COUNT_2", "COUNT_1"): "Camera.weights has 4 bytes in HLSL",
        ("variants::COUNT_2::", ""): "Camera. (has not been declared|is not a member)",
    }
    for mistake, complaint in mistakes.items():
        assert re.search(complaint, compile_program(project, "g++", program.replace(*mistake)).stderr)
