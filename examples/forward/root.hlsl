#define FORWARD_ROOT                                                            \
    "RootFlags(ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT),"                            \
    "CBV(b0),"                                                                  \
    "CBV(b1, visibility = SHADER_VISIBILITY_VERTEX),"                           \
    "SRV(t0, visibility = SHADER_VISIBILITY_PIXEL),"                            \
    "SRV(t4, visibility = SHADER_VISIBILITY_VERTEX),"                           \
    "DescriptorTable(SRV(t1, numDescriptors = 3), visibility = SHADER_VISIBILITY_PIXEL)," \
    "StaticSampler(s0, filter = FILTER_ANISOTROPIC)"
