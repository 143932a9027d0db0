#include "scene.hlsli"

Texture2D<float3> scene : register(t0);
RWTexture2D<unorm float4> display : register(u0);

[numthreads(8, 8, 1)]
void main(uint3 pixel : SV_DispatchThreadID)
{
    float3 colour = scene[pixel.xy] * exposure;
    colour /= 1 + luminance(colour);
    display[pixel.xy] = float4(pow(saturate(colour), 1 / 2.2), 1);
}
