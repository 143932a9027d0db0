#include "surface.hlsli"

cbuffer Object : register(b1)
{
    float4x4 world;
};

StructuredBuffer<float4x4> bones : register(t4);

struct Vertex
{
    float3 position : POSITION;
    float3 normal : NORMAL;
    float4 tangent : TANGENT;
    float2 uv : TEXCOORD;
#ifdef SKINNED
    uint4 joints : BLENDINDICES;
    float4 weights : BLENDWEIGHT;
#endif
};

Fragment main(Vertex vertex)
{
    float4x4 toWorld = world;
#ifdef SKINNED
    float4x4 skin = 0;
    [unroll] for (uint i = 0; i < 4; ++i)
        skin += bones[vertex.joints[i]] * vertex.weights[i];
    toWorld = mul(world, skin);
#endif
    Fragment fragment;
    fragment.position = mul(toWorld, float4(vertex.position, 1)).xyz;
    fragment.clip = mul(viewProjection, float4(fragment.position, 1));
    fragment.normal = mul((float3x3)toWorld, vertex.normal);
    fragment.tangent = float4(mul((float3x3)toWorld, vertex.tangent.xyz), vertex.tangent.w);
    fragment.uv = vertex.uv;
    return fragment;
}
