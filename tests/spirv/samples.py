"""Shaders that between them have every kind of resource, and the tools that turn them into SPIR-V."""

import subprocess

from tests.container.samples import compiled
from tests.tools import need

BUFFERS = """
struct Light { float3 direction; float2x3 by_column; row_major float2x3 by_row; float tail[2]; };
cbuffer Tone : register(b0, space1) { float weights[2][3]; float gain; Light lights[2]; uint2 size; };
ConstantBuffer<Light> sun : register(b1);
StructuredBuffer<Light> many : register(t2);
RWStructuredBuffer<float3> counted : register(u3);
ByteAddressBuffer raw : register(t4);
globallycoherent RWByteAddressBuffer shared_raw : register(u5);
Texture2DArray<float4> layers[] : register(t0, space2);
TextureCube<float4> cubes[4] : register(t10);
Texture2DMS<uint4> samples : register(t14);
RWTexture3D<float4> volume : register(u15);
Buffer<int4> texels : register(t16);
SamplerState how : register(s17);
tbuffer Table : register(t18) { float4 row; };
float4 main(float2 uv : UV, float2x2 turn : TURN1, float4 at : SV_Position, uint id : SV_PrimitiveID,
            out float depth : SV_Depth) : SV_Target1 {
    depth = turn[0][0] + at.x;
    counted[counted.IncrementCounter()] = many[id].direction;
    shared_raw.Store(0, raw.Load(0));
    volume[uint3(0, 0, 0)] = texels[0] + samples.Load(uv, 0) + row;
    return gain * sun.tail[1] * layers[id].Sample(how, uv.xxy) * cubes[1].Sample(how, uv.xxy);
}
"""
VULKAN = """
struct Push { float3 tint; uint frame; float last; };
[[vk::push_constant]] Push push;
[[vk::constant_id(3)]] const float scale = 1.5;
[[vk::constant_id(4)]] const bool enabled = true;
[[vk::constant_id(5)]] const int bias = -7;
[[vk::input_attachment_index(2)]] [[vk::binding(6, 1)]] SubpassInput<float4> before;
float4 main([[vk::location(5)]] float3 normal : NORMAL) : SV_Target {
    return before.SubpassLoad() * push.last * scale * enabled * bias * normal.x;
}
"""
GEOMETRY = """
struct Vertex { float4 at : SV_Position; float2 uv[2] : UV; };
[maxvertexcount(1)] void main(triangle Vertex corners[3], inout PointStream<Vertex> points) {
    points.Append(corners[1]);
}
"""
HULL = """
struct Point { float3 at : AT; };
struct Patch { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; float2 extra : EXTRA; };
Patch constants() { return (Patch)1; }
[domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)]
[patchconstantfunc("constants")]
Point main(InputPatch<Point, 3> points, uint id : SV_OutputControlPointID) { return points[id]; }
"""
RAYS = """
RaytracingAccelerationStructure scene : register(t0);
RWTexture2D<float4> image : register(u1);
struct Record { float4 colour; };
[[vk::shader_record_ext]] ConstantBuffer<Record> record;
struct Payload { float4 colour; };
[shader("raygeneration")] void generate() {
    Payload payload = (Payload)0;
    TraceRay(scene, 0, 255, 0, 0, 0, (RayDesc)1, payload);
    image[DispatchRaysIndex().xy] = payload.colour;
}
[shader("miss")] void sky(inout Payload payload) { payload.colour = record.colour; }
"""
GLSL = """#version 450
layout(local_size_x_id = 1, local_size_y = 4) in;
layout(constant_id = 2) const int LIGHTS = 3;
layout(set = 1, binding = 0) uniform Scene { mat3x4 view; layout(row_major) mat2x3 turn; vec4 lit[LIGHTS]; };
layout(binding = 1) buffer Particles { uint count; dvec3 places[]; } particles;
layout(binding = 2) uniform sampler2D picture;
layout(binding = 3, r32ui) uniform uimage2D counts;
layout(binding = 3) uniform texture2D unused;
void main() {
    particles.count = imageAtomicAdd(counts, ivec2(0), uint(lit[0].x + textureLod(picture, vec2(0), 0).x));
}
"""


def spirv(dxc, source, profile="ps_6_0", *arguments):
    return compiled(dxc, source, profile, "-spirv", *arguments)


def from_glsl(folder, source, stage="comp", *arguments):
    (folder / f"shader.{stage}").write_text(source)
    command = [need("glslangValidator"), "-V", *arguments, f"shader.{stage}", "-o", "shader.spv"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / "shader.spv").read_bytes()


def tool(name, data, *arguments):
    """Run one of Khronos's tools on a module, and return what it prints."""
    done = subprocess.run([need(name), "-", *arguments], input=data, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
