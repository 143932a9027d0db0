// Both the HLSL and the GLSL include this.
#define EXPOSURE 1.5
