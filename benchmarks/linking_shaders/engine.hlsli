// What every material and lighting model includes. A direct compile defines API as nothing.
#pragma once
#ifndef API
#define API export
#endif

static const float PI = 3.14159265;

struct Vertex { float3 position; float3 normal; float3 tangent; float3 bitangent; float3 view; float2 uv; };
struct Surface { float3 albedo; float3 normal; float3 tangent; float3 emission; float roughness; float metal; float occlusion; };
struct Light { float3 position; float range; float3 colour; float cone; float3 direction; uint kind; };
struct Probe { float4x4 toBox; float3 centre; float fade; };
struct Decal { float4x4 toBox; float4 colour; float4 atlas; };

cbuffer Frame : register(b0) {
    float4x4 cascades[4];
    float4 cascadeEnds;
    float3 eye; float time;
    float3 sunDirection; float shadowTexel;
    float3 sunColour; float exposure;
    float4 fog;
    float4 harmonics[9];
    float4x4 toScreen;
    float4 grid;
};
cbuffer Material : register(b1) { float4 tint; float4 tint2; float4 scales; float4 amounts; };

Texture2D albedoMap : register(t0);
Texture2D normalMap : register(t1);
Texture2D maskMap : register(t2);
Texture2D detailMap : register(t3);
Texture2DArray<float> shadowMap : register(t4);
TextureCube skyMap : register(t5);
StructuredBuffer<Light> lights : register(t6);
Buffer<uint> clusters : register(t7);
StructuredBuffer<Probe> probes : register(t8);
StructuredBuffer<Decal> decals : register(t9);
TextureCubeArray probeMaps : register(t10);
TextureCubeArray<float> lightShadows : register(t11);
Texture2DArray irradianceMap : register(t12);
Texture2DArray<float2> visibilityMap : register(t13);
Texture2D decalAtlas : register(t14);
Texture2D<float> depthMap : register(t15);
Texture2D cosineTable : register(t16);
SamplerState smooth : register(s0);
SamplerComparisonState compare : register(s1);

// common.hlsl
float gradientNoise(float3 p);
float fbm(float3 p);
float2 cells(float2 p);
float4 triplanar(float3 p, float3 normal);
float2 parallax(Vertex v, float depth);
float3 bump(Vertex v, float2 uv, float strength);
Surface textured(Vertex v, float2 uv);
float ggx(float nh, float roughness);
float smith(float nv, float nl, float roughness);
float3 schlick(float3 f0, float vh);
float sunShadow(float3 p, float2 pixel);
float3 radiance(Light light, float3 p, out float3 towards);
float lightShadow(Light light, uint index, float3 p);
float contactShadow(float3 p, float3 towards);
float3 areaLight(Light light, Surface s, float3 p, float3 view);
void applyDecals(inout Surface s, Vertex v, uint list);
float3 ambient(Surface s, float3 p, float3 view, uint list);
float3 finish(float3 colour, float3 p);

// One material and one lighting model
Surface material(Vertex v);
float3 brdf(Surface s, float3 l, float3 v);
