#pragma once
#include "common.hlsli"

StructuredBuffer<Light> lights : register(t0);

float3 brdf(Surface s, float3 v, float3 l)
{
    float3 h = normalize(v + l);
    float nl = saturate(dot(s.normal, l)), nv = abs(dot(s.normal, v)) + 1e-5, nh = saturate(dot(s.normal, h));
    float a = s.roughness * s.roughness;
    float d = a / (nh * nh * (a * a - 1) + 1);
    float3 f = lerp(lerp(0.04.xxx, s.albedo, s.metal), 1, pow(1 - saturate(dot(h, v)), 5));
    return (s.albedo * (1 - s.metal) + d * d * f * 0.5 / lerp(2 * nl * nv, nl + nv, a)) * nl / PI;
}

float3 light(Surface s, float3 position, float sun)
{
    float3 v = normalize(eye - position);
    float3 sky = irradiance[0].rgb + irradiance[1].rgb * s.normal.x + irradiance[2].rgb * s.normal.y;
    float3 sum = s.albedo * sky + brdf(s, v, sunDirection) * sunColour * sun;
    for (uint i = 0; i < lightCount; ++i)
    {
        Light lamp = lights[i];
        float3 offset = lamp.position - position;
        float3 l = normalize(offset);
        float falloff = saturate(1 - dot(offset, offset) / (lamp.range * lamp.range));
        sum += brdf(s, v, l) * lamp.colour * falloff * saturate((dot(l, lamp.direction) - lamp.cone) * lamp.softness);
    }
    return sum;
}
