#pragma once

struct Payload
{
    float3 radiance;
    float distance;
};
