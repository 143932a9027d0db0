#version 450
#extension GL_GOOGLE_include_directive : require
#include "look.h"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main()
{
    vec3 sky = mix(vec3(0.2, 0.4, 0.9), vec3(0.8, 0.8, 0.7), uv.y);
#ifdef CLOUDS
    sky += 0.2 * max(sin(uv.x * 9.0) * sin(uv.y * 23.0), 0.0);
#endif
    colour = vec4(sky / EXPOSURE, 1.0);
}
