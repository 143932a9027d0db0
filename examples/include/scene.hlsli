// What every pass knows about the frame. Registers are explicit, so that linking cannot move them.
#pragma once

static const float PI = 3.14159265;

struct Light
{
    float3 position;
    float range;
    float3 colour;
    float intensity;
};

cbuffer Frame : register(b0)
{
    float4x4 viewProjection;
    float4x4 inverseViewProjection;
    float3 eye;
    uint lightCount;
    float3 ambient;
    float exposure;
};

float luminance(float3 colour)
{
    return dot(colour, float3(0.2126, 0.7152, 0.0722));
}
