#include "surface.hlsli"

export float3 reflectance(Surface surface, float3 toEye, float3 toLight)
{
    float3 halfway = normalize(toEye + toLight);
    float nh = saturate(dot(surface.normal, halfway));
    float nl = saturate(dot(surface.normal, toLight));
    float nv = abs(dot(surface.normal, toEye)) + 1e-5;
    float alpha = surface.roughness * surface.roughness;

    float spread = alpha / (nh * nh * (alpha * alpha - 1) + 1);
    float visibility = 0.5 / lerp(2 * nl * nv, nl + nv, alpha);
    float3 headOn = lerp(0.04.xxx, surface.albedo, surface.metalness);
    float3 fresnel = lerp(headOn, 1, pow(1 - saturate(dot(halfway, toEye)), 5));

    float3 diffuse = surface.albedo * (1 - surface.metalness);
    return (diffuse + spread * spread * visibility * fresnel) * nl / PI;
}
