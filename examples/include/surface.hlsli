// The interface between the forward libraries: each defines some of these functions and calls others.
#pragma once

#include "scene.hlsli"

struct Fragment
{
    float4 clip : SV_Position;
    float3 position : POSITION;
    float3 normal : NORMAL;
    float4 tangent : TANGENT;
    float2 uv : TEXCOORD;
};

struct Surface
{
    float3 albedo;
    float3 normal;
    float roughness;
    float metalness;
};

float value_noise(float3 position);
Surface sample_material(float3 position, float3 normal, float4 tangent, float2 uv);
float3 reflectance(Surface surface, float3 toEye, float3 toLight);
