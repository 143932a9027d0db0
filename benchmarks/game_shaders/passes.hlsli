// The two stages. A material defines displace() and paint() before it includes this.
#include "lighting.hlsli"

struct Fragment
{
    float4 clip : SV_Position;
    float3 position : POSITION;
    float3 normal : NORMAL;
    float2 uv : TEXCOORD;
#if NORMAL_MAP
    float4 tangent : TANGENT;
#endif
#if SHADOWS
    float4 shadow : SHADOW;
#endif
};

#ifndef PIXEL

StructuredBuffer<float4x4> bones : register(t8);

Fragment vertex(float3 position : POSITION, float3 normal : NORMAL, float4 tangent : TANGENT, float2 uv : TEXCOORD,
                uint4 joints : BLENDINDICES, float4 weights : BLENDWEIGHT)
{
    float4x4 toWorld = world;
#if SKINNED
    toWorld = mul(world, bones[joints.x] * weights.x + bones[joints.y] * weights.y +
                         bones[joints.z] * weights.z + bones[joints.w] * weights.w);
#endif
    Fragment f;
    f.position = displace(mul(toWorld, float4(position, 1)).xyz);
    f.clip = mul(viewProjection, float4(f.position, 1));
    f.normal = mul((float3x3)toWorld, normal);
    f.uv = uv;
#if NORMAL_MAP
    f.tangent = float4(mul((float3x3)toWorld, tangent.xyz), tangent.w);
#endif
#if SHADOWS
    f.shadow = mul(shadowProjection, float4(f.position, 1));
#endif
    return f;
}

#else

Texture2D albedoMap : register(t1);
Texture2D normalMap : register(t2);
Texture2D<float> shadowMap : register(t3);
SamplerState linearSampler : register(s0);
SamplerComparisonState shadowSampler : register(s1);

float4 pixel(Fragment f) : SV_Target
{
    Surface s;
    s.normal = normalize(f.normal);
#if NORMAL_MAP
    float3x3 frame = float3x3(f.tangent.xyz, cross(s.normal, f.tangent.xyz) * f.tangent.w, s.normal);
#if PARALLAX
    float3 view = mul(frame, normalize(eye - f.position));
    for (float depth = 0; depth < normalMap.SampleLevel(linearSampler, f.uv, 0).a; depth += 0.1)
        f.uv -= view.xy / view.z * params.z;
#endif
    s.normal = normalize(mul(normalMap.Sample(linearSampler, f.uv).xyz * 2 - 1, frame));
#endif
    float4 texel = albedoMap.Sample(linearSampler, f.uv);
    s.albedo = texel.rgb;
    s.roughness = texel.a;
    s.metal = params.w;
    paint(s, f.position);

    float sun = 1;
#if SHADOWS
    float3 shadow = f.shadow.xyz / f.shadow.w;
    sun = 0;
    [unroll] for (int tap = 0; tap < 4; ++tap)
        sun += shadowMap.SampleCmpLevelZero(shadowSampler, shadow.xy, shadow.z, int2(tap & 1, tap >> 1)) / 4;
#endif
    float3 colour = light(s, f.position, sun);
#if FOG
    colour = lerp(irradiance[3].rgb, colour, exp(-fogDensity * distance(eye, f.position)));
#endif
    return float4(colour, 1);
}

#endif
