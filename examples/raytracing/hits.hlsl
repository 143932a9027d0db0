#include "payload.hlsli"
#include "surface.hlsli"

StructuredBuffer<float3> instanceColours : register(t3);

// The link keeps this, and makes it name the shader by its exported name.
TriangleHitGroup HitGroup = { "", "shade_hit" };

[shader("closesthit")]
void shade_hit(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes)
{
    float3 position = WorldRayOrigin() + WorldRayDirection() * RayTCurrent();
    payload.radiance = ambient * instanceColours[InstanceID()] * lerp(0.7, 1, value_noise(position * 3));
    payload.distance = RayTCurrent();
}
