#include "payload.hlsli"
#include "scene.hlsli"

RaytracingAccelerationStructure scene : register(t0);
Texture2D<float> depth : register(t1);
Texture2D<float3> normals : register(t2);
RWTexture2D<float4> reflections : register(u0);

RaytracingShaderConfig shaderConfig = { 16, 8 };
RaytracingPipelineConfig pipelineConfig = { 1 };

[shader("raygeneration")]
void trace_reflection()
{
    uint2 pixel = DispatchRaysIndex().xy;
    float2 ndc = (pixel + 0.5) / DispatchRaysDimensions().xy * float2(2, -2) + float2(-1, 1);
    float4 position = mul(inverseViewProjection, float4(ndc, depth[pixel], 1));

    RayDesc ray;
    ray.Origin = position.xyz / position.w;
    ray.Direction = reflect(normalize(ray.Origin - eye), normals[pixel]);
    ray.TMin = 0.01;
    ray.TMax = 1000;

    Payload payload = (Payload)0;
    TraceRay(scene, RAY_FLAG_FORCE_OPAQUE, 0xff, 0, 1, 0, ray, payload);
    reflections[pixel] = float4(payload.radiance, payload.distance);
}

[shader("miss")]
void sky(inout Payload payload)
{
    payload.radiance = lerp(float3(0.8, 0.85, 0.9), float3(0.2, 0.4, 0.9), saturate(WorldRayDirection().y));
    payload.distance = -1;
}
