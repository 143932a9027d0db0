// A clustered forward pass, which calls one material and one lighting model.
#include "engine.hlsli"

[shader("pixel")]
float4 main(float4 pixel : SV_Position, float3 p : POSITION, float3 n : NORMAL, float4 t : TANGENT, float2 uv : TEXCOORD) : SV_Target {
    Vertex v = { p, normalize(n), normalize(t.xyz), normalize(cross(n, t.xyz)) * t.w, normalize(eye - p), uv };
    // Each cluster lists its lights, then its decals, then its reflection probes.
    uint cluster = 96 * ((uint)pixel.x / 64 + 32 * ((uint)pixel.y / 64) + 1024 * (uint)log2(1 + pixel.w));
    Surface s = material(v);
    applyDecals(s, v, cluster + 32);
    float3 colour = s.emission + ambient(s, p, v.view, cluster + 64);
    colour += brdf(s, sunDirection, v.view) * sunColour * sunShadow(p, pixel.xy) * contactShadow(p, sunDirection);
    [loop] for (uint i = clusters[cluster]; i > 0; --i) {
        uint index = clusters[cluster + i];
        Light light = lights[index];
        float3 towards, arriving = radiance(light, p, towards);
        [branch] if (light.kind == 2) colour += areaLight(light, s, p, v.view);
        else colour += brdf(s, towards, v.view) * arriving * lightShadow(light, index, p);
    }
    return float4(finish(colour, p), 1);
}
