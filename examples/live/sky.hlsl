float4 main(float3 direction : DIRECTION) : SV_Target {
    float3 colour = lerp(float3(0.9, 0.6, 0.4), float3(0.1, 0.3, 0.8), saturate(direction.y));
#if CLOUDS
    colour = lerp(colour, 1, 0.3 * saturate(sin(direction.x * 9) * sin(direction.z * 7)));
#endif
#if STARS
    colour += step(0.999, frac(sin(dot(direction, float3(12.9, 78.2, 37.7))) * 43758.5));
#endif
    return float4(colour, 1);
}
