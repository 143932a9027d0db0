float lattice(int3 cell)
{
    uint bits = cell.x * 0x8da6b343u ^ cell.y * 0xd8163841u ^ cell.z * 0xcb1ab31fu;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6du;
    return (bits >> 8) / 16777216.0;
}

export float value_noise(float3 position)
{
    int3 cell = (int3)floor(position);
    float3 blend = smoothstep(0, 1, frac(position));
    float sum = 0;
    [unroll] for (int corner = 0; corner < 8; ++corner)
    {
        int3 offset = int3(corner, corner >> 1, corner >> 2) & 1;
        float3 weight = lerp(1 - blend, blend, (float3)offset);
        sum += lattice(cell + offset) * weight.x * weight.y * weight.z;
    }
    return sum;
}
