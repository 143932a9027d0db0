// A pixel shader to start from. dxbuild.toml builds it once for each value of GREYSCALE.

Texture2D<float4> image : register(t0);
SamplerState linear_clamp : register(s0);

cbuffer Constants : register(b0)
{
    float4 tint;
};

float4 main(float4 position : SV_Position, float2 uv : TEXCOORD0) : SV_Target
{
    float4 colour = image.Sample(linear_clamp, uv);
#if GREYSCALE
    colour.rgb = dot(colour.rgb, float3(0.2126, 0.7152, 0.0722));
#endif
    return colour * tint;
}
