// The shared library: noise, texturing, microfacet terms, soft shadows, lights, decals, probes and fog.
#include "engine.hlsli"

float3 hash3(float3 p) {
    uint3 v = uint3(int3(p)) * 1664525u + 1013904223u;
    v += v.yzx * v.zxy;
    v ^= v >> 16;
    v += v.yzx * v.zxy;
    return v * (1.0 / 4294967296.0);
}

API float gradientNoise(float3 p) {
    float3 cell = floor(p), f = p - cell, w = f * f * f * (f * (f * 6 - 15) + 10);
    float sum = 0;
    [unroll] for (uint i = 0; i < 8; ++i) {
        float3 corner = uint3(i, i >> 1, i >> 2) & 1, weight = lerp(1 - w, w, corner);
        sum += dot(hash3(cell + corner) * 2 - 1, f - corner) * weight.x * weight.y * weight.z;
    }
    return sum;
}

API float fbm(float3 p) {
    float sum = 0, amplitude = 0.5;
    [loop] for (uint octave = 0; octave < 5; ++octave) {
        sum += amplitude * gradientNoise(p);
        p = p.yzx * 2.03;
        amplitude *= 0.5;
    }
    return sum;
}

API float2 cells(float2 p) {
    float2 cell = floor(p), nearest = 8;
    [unroll] for (int i = 0; i < 9; ++i) {
        float2 other = cell + int2(i % 3, i / 3) - 1;
        float d = distance(other + hash3(float3(other, 0)).xy, p);
        nearest = float2(min(nearest.x, d), min(nearest.y, max(nearest.x, d)));
    }
    return nearest;
}

API float4 triplanar(float3 p, float3 normal) {
    float3 w = pow(abs(normal), 4);
    w /= w.x + w.y + w.z;
    return detailMap.Sample(smooth, p.yz) * w.x + detailMap.Sample(smooth, p.zx) * w.y + detailMap.Sample(smooth, p.xy) * w.z;
}

API float2 parallax(Vertex v, float depth) {
    float3 ray = float3(dot(v.view, v.tangent), dot(v.view, v.bitangent), dot(v.view, v.normal));
    float2 uv = v.uv, stride = ray.xy / ray.z * depth / 16, dx = ddx(uv), dy = ddy(uv);
    float level = 1, height = 0, before = 0;
    [loop] for (uint i = 0; i < 16 && level > height; ++i) {
        before = level - height;
        uv -= stride;
        level -= 1.0 / 16;
        height = maskMap.SampleGrad(smooth, uv, dx, dy).a;
    }
    return uv + stride * (height - level) / (height - level + before);
}

API float3 bump(Vertex v, float2 uv, float strength) {
    float2 xy = (normalMap.Sample(smooth, uv).xy * 2 - 1) * strength;
    return normalize(mul(float3(xy, sqrt(saturate(1 - dot(xy, xy)))), float3x3(v.tangent, v.bitangent, v.normal)));
}

API Surface textured(Vertex v, float2 uv) {
    float4 mask = maskMap.Sample(smooth, uv);
    Surface s = { albedoMap.Sample(smooth, uv).rgb * tint.rgb, bump(v, uv, amounts.x), v.tangent, 0, 0, 0, mask.gbr };
    return s;
}

API float ggx(float nh, float roughness) {
    float a2 = pow(roughness, 4), d = nh * nh * (a2 - 1) + 1;
    return a2 / (PI * d * d);
}

API float smith(float nv, float nl, float roughness) {
    float a2 = pow(roughness, 4);
    return 0.5 / (nl * sqrt(nv * nv * (1 - a2) + a2) + nv * sqrt(nl * nl * (1 - a2) + a2) + 1e-5);
}

API float3 schlick(float3 f0, float vh) { return f0 + (1 - f0) * pow(1 - vh, 5); }

float2 disc(uint i, uint count, float turn) {
    float2 offset;
    sincos(turn + i * 2.39996, offset.y, offset.x);
    return offset * sqrt((i + 0.5) / count);
}

// Percentage-closer soft shadows: find the blockers, then filter as widely as their distance asks.
float cascadeShadow(float3 p, uint cascade, float turn) {
    float3 at = mul(cascades[cascade], float4(p, 1)).xyz;
    float2 blockers = 1e-4;
    [unroll] for (uint i = 0; i < 12; ++i) {
        float z = shadowMap.SampleLevel(smooth, float3(at.xy + disc(i, 12, turn) * 8 * shadowTexel, cascade), 0);
        if (z < at.z) blockers += float2(z, 1);
    }
    float width = shadowTexel * clamp(200 * (at.z - blockers.x / blockers.y), 1, 8), sum = 0;
    [unroll] for (uint j = 0; j < 16; ++j)
        sum += shadowMap.SampleCmpLevelZero(compare, float3(at.xy + disc(j, 16, turn) * width, cascade), at.z);
    return sum / 16;
}

API float sunShadow(float3 p, float2 pixel) {
    uint cascade = min(3, (uint)dot(distance(p, eye) > cascadeEnds, 1));
    float turn = 2 * PI * frac(52.9829189 * frac(dot(pixel, float2(0.06711056, 0.00583715))));
    float lit = cascadeShadow(p, cascade, turn), blend = saturate(10 * distance(p, eye) / cascadeEnds[cascade] - 9);
    [branch] if (blend > 0 && cascade < 3) lit = lerp(lit, cascadeShadow(p, cascade + 1, turn), blend);
    return lit;
}

API float lightShadow(Light light, uint index, float3 p) {
    float3 from = p - light.position, x = normalize(cross(from, float3(0, 1, 0.01))), y = normalize(cross(from, x));
    float sum = 0;
    [unroll] for (uint i = 0; i < 8; ++i) {
        float2 offset = disc(i, 8, 0) * 0.02;
        sum += lightShadows.SampleCmpLevelZero(compare, float4(from + x * offset.x + y * offset.y, index), length(from) / light.range);
    }
    return sum / 8;
}

API float contactShadow(float3 p, float3 towards) {
    float4 at = mul(toScreen, float4(p, 1)), stride = mul(toScreen, float4(towards * 0.02, 0));
    [loop] for (uint i = 0; i < 16; ++i) {
        at += stride;
        if (abs(at.w - 0.02 - depthMap.SampleLevel(smooth, at.xy / at.w, 0)) < 0.02) return i / 16.0;
    }
    return 1;
}

float polygon(float3x3 toCosine, float3 corners[4]) {
    float3 sum = 0;
    [unroll] for (uint i = 0; i < 4; ++i) {
        float3 a = normalize(mul(toCosine, corners[i])), b = normalize(mul(toCosine, corners[(i + 1) % 4]));
        sum += normalize(cross(a, b)) * acos(clamp(dot(a, b), -0.9999, 0.9999)) / (2 * PI);
    }
    return max((dot(sum, sum) + sum.z) / (length(sum) + 1), 0);
}

// A rectangle, by linearly transformed cosines.
API float3 areaLight(Light light, Surface s, float3 p, float3 view) {
    float3 x = normalize(cross(light.direction, float3(0, 1, 0.01))) * light.cone, y = cross(light.direction, x);
    float3 centre = light.position - p, corners[4] = { centre - x - y, centre + x - y, centre + x + y, centre - x + y };
    float3 tangent = normalize(view - s.normal * dot(view, s.normal));
    float3x3 frame = float3x3(tangent, cross(s.normal, tangent), s.normal);
    float4 m = cosineTable.SampleLevel(smooth, float2(s.roughness, sqrt(1 - saturate(dot(s.normal, view)))), 0);
    float specular = polygon(mul(float3x3(m.x, 0, m.y, 0, 1, 0, m.z, 0, m.w), frame), corners);
    return light.colour * (s.albedo * (1 - s.metal) * polygon(frame, corners) + lerp(0.04, s.albedo, s.metal) * specular);
}

API void applyDecals(inout Surface s, Vertex v, uint list) {
    [loop] for (uint i = clusters[list]; i > 0; --i) {
        Decal decal = decals[clusters[list + i]];
        float3 at = mul(decal.toBox, float4(v.position, 1)).xyz;
        if (any(abs(at) > 1)) continue;
        float2 uv = at.xy * decal.atlas.xy + decal.atlas.zw;
        float4 colour = decalAtlas.SampleLevel(smooth, uv, 0) * decal.colour, detail = decalAtlas.SampleLevel(smooth, uv + 0.5, 0);
        s.albedo = lerp(s.albedo, colour.rgb, colour.a);
        s.roughness = lerp(s.roughness, detail.z, colour.a);
        s.normal = normalize(s.normal + colour.a * ((detail.x - 0.5) * v.tangent + (detail.y - 0.5) * v.bitangent));
    }
}

API float3 radiance(Light light, float3 p, out float3 towards) {
    float3 to = light.position - p;
    float squared = dot(to, to), window = saturate(1 - pow(squared / (light.range * light.range), 2));
    towards = to * rsqrt(squared);
    float spot = light.kind ? smoothstep(light.cone, 1, dot(-towards, light.direction)) : 1;
    return light.colour * spot * window * window / max(squared, 1e-4);
}

float2 octahedral(float3 d) {
    d /= dot(abs(d), 1);
    return (d.z < 0 ? (1 - abs(d.yx)) * sign(d.xy) : d.xy) * 0.5 + 0.5;
}

// The eight probes around p, each weighted by how well it sees p.
float3 irradiance(float3 p, float3 n) {
    float3 at = (p - grid.xyz) / grid.w, cell = floor(at);
    float4 sum = 1e-5;
    [unroll] for (uint i = 0; i < 8; ++i) {
        float3 corner = uint3(i, i >> 1, i >> 2) & 1, to = cell + corner - at, w = 1 - abs(to);
        float layer = dot(cell + corner, float3(1, 16, 256));
        float2 moments = visibilityMap.SampleLevel(smooth, float3(octahedral(-to), layer), 0);
        float variance = abs(moments.y - moments.x * moments.x), beyond = max(length(to) - moments.x, 0);
        float weight = w.x * w.y * w.z * (dot(normalize(to), n) + 1.2) * variance / (variance + beyond * beyond);
        sum += weight * float4(irradianceMap.SampleLevel(smooth, float3(octahedral(n), layer), 0).rgb, 1);
    }
    return sum.rgb / sum.a;
}

float3 reflection(float3 p, float3 ray, float roughness, uint list) {
    float4 sum = 0;
    [loop] for (uint i = clusters[list]; i > 0 && sum.a < 1; --i) {
        Probe probe = probes[clusters[list + i]];
        float3 at = mul(probe.toBox, float4(p, 1)).xyz, along = mul((float3x3)probe.toBox, ray);
        float3 exits = max((1 - at) / along, (-1 - at) / along), inside = saturate((1 - abs(at)) * probe.fade);
        float3 seen = p + ray * min(exits.x, min(exits.y, exits.z)) - probe.centre;
        float3 colour = probeMaps.SampleLevel(smooth, float4(seen, clusters[list + i]), roughness * 8).rgb;
        sum += float4(colour, 1) * inside.x * inside.y * inside.z * (1 - sum.a);
    }
    return sum.rgb + skyMap.SampleLevel(smooth, ray, roughness * 8).rgb * (1 - sum.a);
}

API float3 ambient(Surface s, float3 p, float3 view, uint list) {
    float3 n = s.normal, diffuse = irradiance(p, n);
    float basis[9] = { 1, n.y, n.z, n.x, n.x * n.y, n.y * n.z, 3 * n.z * n.z - 1, n.x * n.z, n.x * n.x - n.y * n.y };
    [unroll] for (uint i = 0; i < 9; ++i) diffuse += harmonics[i].rgb * basis[i];
    float nv = saturate(dot(n, view));
    float3 sky = reflection(p, reflect(-view, n), s.roughness, list);
    float3 specular = sky * lerp(schlick(lerp(0.04, s.albedo, s.metal), nv), s.albedo, s.roughness * s.metal);
    return (diffuse * s.albedo * (1 - s.metal) + specular) * s.occlusion;
}

API float3 finish(float3 colour, float3 p) {
    float3 ray = p - eye;
    float depth = fog.w * exp(-eye.y * 0.02) * length(ray) * (1 - exp(-ray.y * 0.02)) / (ray.y * 0.02 + 1e-4);
    float3 haze = lerp(fog.rgb, sunColour, pow(saturate(dot(normalize(ray), sunDirection)), 8));
    colour = lerp(haze, colour, exp(-depth)) * exposure;
    return colour / (1 + dot(colour, float3(0.2126, 0.7152, 0.0722)));
}
