#include "look.hlsli"

// Darkens the corners, with multiplicative blending.
float4 main(float2 uv : TEXCOORD0) : SV_Target
{
    float2 offset = uv - 0.5;
    return 1 - kVignetteStrength * dot(offset, offset);
}
