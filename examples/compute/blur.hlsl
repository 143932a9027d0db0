// One direction of a Gaussian blur. A group loads its row once.
Texture2D<float4> input : register(t0);
RWTexture2D<float4> output : register(u0);

#define GROUP 64
groupshared float4 row[GROUP + 2 * RADIUS];

int2 pixel_at(int along, int across)
{
#if VERTICAL
    return int2(across, along);
#else
    return int2(along, across);
#endif
}

[numthreads(GROUP, 1, 1)]
void main(uint3 thread : SV_DispatchThreadID, uint3 group : SV_GroupID, uint lane : SV_GroupIndex)
{
    int2 size;
    input.GetDimensions(size.x, size.y);
    for (int slot = lane; slot < GROUP + 2 * RADIUS; slot += GROUP)
        row[slot] = input[clamp(pixel_at(group.x * GROUP + slot - RADIUS, thread.y), 0, size - 1)];
    GroupMemoryBarrierWithGroupSync();

    float4 sum = 0;
    float total = 0;
    [unroll] for (int tap = -RADIUS; tap <= RADIUS; ++tap)
    {
        float weight = exp(-2.0 * tap * tap / (RADIUS * RADIUS));
        sum += row[lane + RADIUS + tap] * weight;
        total += weight;
    }
    output[pixel_at(thread.x, thread.y)] = sum / total;
}
