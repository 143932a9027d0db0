// Counts pixels by brightness, for automatic exposure.
#include "scene.hlsli"

Texture2D<float3> scene : register(t0);
RWByteAddressBuffer histogram : register(u0);

groupshared uint bins[256];

[numthreads(16, 16, 1)]
void main(uint3 pixel : SV_DispatchThreadID, uint lane : SV_GroupIndex)
{
    bins[lane] = 0;
    GroupMemoryBarrierWithGroupSync();
    float stops = log2(max(luminance(scene[pixel.xy]), 1e-4));
    InterlockedAdd(bins[(uint)(saturate(stops / 24 + 0.5) * 255)], 1);
    GroupMemoryBarrierWithGroupSync();
    histogram.InterlockedAdd(lane * 4, bins[lane]);
}
