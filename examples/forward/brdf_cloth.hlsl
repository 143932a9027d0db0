#include "surface.hlsli"

export float3 reflectance(Surface surface, float3 toEye, float3 toLight)
{
    float nh = saturate(dot(surface.normal, normalize(toEye + toLight)));
    float nl = saturate(dot(surface.normal, toLight));
    float nv = abs(dot(surface.normal, toEye)) + 1e-5;

    // Fibres stand on the surface, so they catch the light at grazing angles.
    float tightness = 1 / (surface.roughness * surface.roughness);
    float sheen = (2 + tightness) * pow(max(1 - nh * nh, 0.008), tightness / 2) / 2;
    float visibility = 0.25 / (nl + nv - nl * nv);
    return (surface.albedo + sqrt(surface.albedo) * sheen * visibility) * nl / PI;
}
