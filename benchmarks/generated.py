"""Generated projects for the benchmarks."""

import shutil
from pathlib import Path

HEADERS = Path(__file__).with_name("game_shaders")
COMMON = "include/common.hlsli"  # every shader includes it

MATERIAL = """#include "common.hlsli"

float3 displace(float3 position) {{ return position + wind(position, {number}.5) * params.x; }}

void paint(inout Surface surface, float3 position) {{
    float mask = smoothstep(0.{number}1, 1.{number}, noise(position * {number}.25));
    surface.albedo = lerp(surface.albedo, curve{number}(tint.rgb), mask);
    surface.roughness = saturate(surface.roughness + mask * params.y);
}}

#include "passes.hlsli"
"""
# An engine's common header has hundreds of functions and structs, and each shader calls a few.
TOOLS = """
// Decodes the layer's packed parameters, and blends it over what lies beneath.
struct Layer{n}
{{
    uint packed;
    float4 scale;

    float opacity() {{ return f16tof32(packed >> 16) * scale.w; }}
    float3 colour() {{ return float3(packed & 31, (packed >> 5) & 63, packed >> 11) / 63 * scale.rgb; }}
}};

float3 curve{n}(float3 x)
{{
    float3 low = x * {n}.92, high = 1.055 * pow(abs(x), 1 / 2.{n}) - 0.055;
    return lerp(low, high, step(0.0031308, x));
}}

float3 blend{n}(Layer{n} layer, float3 beneath, float3 normal)
{{
    float weight = saturate(layer.opacity() * smoothstep(0.{n}, 1, normal.y));
    for (int octave = 0; octave < 3; ++octave)
        weight *= 0.5 + 0.5 * frac(dot(beneath, normal) * exp2(octave));
    return lerp(beneath, curve{n}(layer.colour()), weight);
}}
"""
TOOL_SETS = 100
GAME = """[defaults]
include = ["include"]
flags = ["-HV", "2021"]

[shader.vs]
source = "materials/*.hlsl"
profile = "vs_6_0"
entry = "vertex"
permutations = {axes}

[shader.ps]
source = "materials/*.hlsl"
profile = "ps_6_0"
entry = "pixel"
defines = {{ PIXEL = 1 }}
permutations = {axes}
"""
AXES = "{ SKINNED = [0, 1], NORMAL_MAP = [0, 1], PARALLAX = [0, 1], SHADOWS = [0, 1], FOG = [0, 1] }"

EFFECT = """#include "common.hlsli"
#include "effects.hlsli"
float4 main(float2 uv : UV) : SV_Target {{ return grade(uv.xyxy * {number} + LEVEL); }}
"""
MANY = """[defaults]
include = ["include"]
profile = "ps_6_0"

[shader.effect]
source = "effects/**/*.hlsl"
permutations = { LEVEL = [0, 1, 2, 3, 4], SKINNED = [0, 1], FOG = [0, 1] }

[shader.lone]
source = "lone.hlsl"
defines = { LEVEL = 0 }
"""


def write_project(folder, materials=12):
    """Write a game's materials: 64 variants each, of which 20 differ, since each stage ignores some axes."""
    folder = Path(folder)
    shutil.copytree(HEADERS, folder / "include", dirs_exist_ok=True)
    tools = "".join(TOOLS.format(n=number) for number in range(max(TOOL_SETS, materials)))
    _write(folder / COMMON, (HEADERS / "common.hlsli").read_text() + tools)
    for number in range(materials):
        _write(folder / f"materials/material{number}.hlsl", MATERIAL.format(number=number))
    _write(folder / "dxbuild.toml", GAME.format(axes=AXES))
    return folder


def write_many(folder, variants):
    """Write small shaders with 20 variants each, and `lone.hlsl` with one, to show a tool's own costs."""
    folder = Path(folder)
    _write(folder / COMMON, '#pragma once\n#include "frame.hlsli"\n')
    _write(folder / "include/frame.hlsli", "#pragma once\ncbuffer Frame { float4 gain; };\n")
    unused = "#if SKINNED && FOG\n#define NO_EFFECT_READS_THIS\n#endif\n"
    _write(
        folder / "include/effects.hlsli", unused + "float4 grade(float4 colour) { return colour * gain; }\n"
    )
    for number in range(variants // 20):
        _write(folder / f"effects/group{number // 100}/effect{number}.hlsl", EFFECT.format(number=number))
    _write(folder / "lone.hlsl", EFFECT.format(number=0.5))
    _write(folder / "dxbuild.toml", MANY)
    return folder


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
