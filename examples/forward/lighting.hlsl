#include "surface.hlsli"

StructuredBuffer<Light> lights : register(t0);

[shader("pixel")]
float4 main(Fragment fragment) : SV_Target
{
    Surface surface = sample_material(fragment.position, fragment.normal, fragment.tangent, fragment.uv);
    float3 toEye = normalize(eye - fragment.position);
    float3 colour = ambient * surface.albedo;
    uint inRange = 0;
    for (uint i = 0; i < min(lightCount, MAX_LIGHTS); ++i)
    {
        Light light = lights[i];
        float3 offset = light.position - fragment.position;
        float squared = dot(offset, offset);
        float window = saturate(1 - squared / (light.range * light.range));
        if (window > 0)
        {
            float3 arriving = light.colour * light.intensity * window * window / (squared + 0.01);
            colour += arriving * reflectance(surface, toEye, offset * rsqrt(squared));
            ++inRange;
        }
    }
#ifdef SHOW_LIGHT_COUNT
    colour = lerp(float3(0, 0, 1), float3(1, 0, 0), inRange / 16.0);
#endif
    return float4(colour, 1);
}
