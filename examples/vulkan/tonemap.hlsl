#include "look.h"

Texture2D<float3> scene : register(t0);
SamplerState linearClamp : register(s0);

float4 main(float2 uv : TEXCOORD0) : SV_Target
{
    float3 colour = scene.Sample(linearClamp, uv) * EXPOSURE;
#ifdef FILMIC
    colour = colour * colour / (colour * colour + colour * 0.3 + 0.1);
#else
    colour = colour / (colour + 1);
#endif
    return float4(colour, 1);
}
