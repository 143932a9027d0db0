// Included by every material.
#pragma once

static const float PI = 3.14159265;

struct Light { float3 position; float range; float3 colour; float cone; float3 direction; float softness; };
struct Surface { float3 albedo; float3 normal; float roughness; float metal; };

cbuffer Frame : register(b0)
{
    float4x4 viewProjection;
    float4x4 shadowProjection;
    float3 eye;
    float time;
    float3 sunDirection;
    uint lightCount;
    float3 sunColour;
    float fogDensity;
    float4 irradiance[4];
};

cbuffer Object : register(b1)
{
    float4x4 world;
    float4 tint;
    float4 params;
};

float hash(float3 cell)
{
    return frac(sin(dot(cell, float3(12.99, 78.23, 37.72))) * 43758.55);
}

float noise(float3 position)
{
    float3 cell = floor(position), t = smoothstep(0, 1, frac(position));
    float near = lerp(hash(cell), hash(cell + float3(1, 0, 0)), t.x);
    float far = lerp(hash(cell + float3(0, 1, 1)), hash(cell + 1), t.x);
    return lerp(near, far, t.y * t.z);
}

float3 wind(float3 position, float frequency)
{
    float gust = noise(position * 0.1 + time);
    return float3(sin(time * frequency + position.x), 0, cos(time + position.z)) * gust;
}
