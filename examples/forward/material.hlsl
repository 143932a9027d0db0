#include "surface.hlsli"

Texture2D<float4> albedoMap : register(t1);
Texture2D<float2> normalMap : register(t2);
Texture2D<float2> roughnessMetalnessMap : register(t3);
SamplerState anisotropic : register(s0);

export Surface sample_material(float3 position, float3 normal, float4 tangent, float2 uv)
{
    float2 packed = roughnessMetalnessMap.Sample(anisotropic, uv);
    Surface surface;
    surface.albedo = albedoMap.Sample(anisotropic, uv).rgb;
    surface.normal = normalize(normal);
    surface.roughness = max(packed.x, 0.04);
    surface.metalness = packed.y;
#ifdef NORMAL_MAP
    float2 slope = normalMap.Sample(anisotropic, uv) * 2 - 1;
    float3 bitangent = cross(surface.normal, tangent.xyz) * tangent.w;
    float height = sqrt(saturate(1 - dot(slope, slope)));
    surface.normal = normalize(slope.x * tangent.xyz + slope.y * bitangent + height * surface.normal);
#endif
#ifdef WEATHERED
    float dust = smoothstep(0.4, 0.8, value_noise(position * 3)) * saturate(surface.normal.y);
    surface.albedo = lerp(surface.albedo, float3(0.45, 0.4, 0.33), dust);
    surface.roughness = lerp(surface.roughness, 1, dust);
    surface.metalness *= 1 - dust;
#endif
    return surface;
}
