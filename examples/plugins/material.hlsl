// Every material's generated source defines `albedo`, and then includes this file.

float4 main(float depth : DEPTH) : SV_Target {
    float3 colour = albedo;
#if WET
    colour *= 0.6;
#endif
#if FOG
    colour = lerp(colour, 0.5, saturate(depth));
#endif
    return float4(colour, 1);
}
