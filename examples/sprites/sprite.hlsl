// Draws images, and text from a distance field. Both stages are in this file.
cbuffer Batch : register(b0)
{
    float2 viewport;
    float4 outlineColour;
};

Texture2D<float4> atlas : register(t0);
SamplerState bilinear : register(s0);

struct Corner
{
    float4 clip : SV_Position;
    float4 colour : COLOR;
    float2 uv : TEXCOORD;
};

Corner VS(float2 pixel : POSITION, float4 colour : COLOR, float2 uv : TEXCOORD)
{
#if QUALITY == 0
    pixel = round(pixel);
#endif
    Corner corner = { float4(pixel / viewport * float2(2, -2) + float2(-1, 1), 0, 1), colour, uv };
    return corner;
}

float coverage(float distance, float edge)
{
#if QUALITY == 0
    return step(edge, distance);
#else
    float blur = fwidth(distance);
    return smoothstep(edge - blur, edge + blur, distance);
#endif
}

float4 PS(Corner corner) : SV_Target
{
    float4 texel = atlas.Sample(bilinear, corner.uv);
#if defined(OUTLINE)
    float4 colour = lerp(outlineColour, corner.colour, coverage(texel.r, 0.5));
    return colour * coverage(texel.r, 0.5 - OUTLINE_WIDTH);
#elif defined(DISTANCE_FIELD)
    return corner.colour * coverage(texel.r, 0.5);
#else
    return corner.colour * texel;
#endif
}
