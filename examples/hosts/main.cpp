// Prints each embedded shader's size and the start of its digest, where a game would create a pipeline.
#include <cstdio>

#include "fullscreen.h"
#include "vignette.h"

static void show(const char* name, const unsigned char* code, size_t size) {
    std::printf("%s %zu %02x%02x%02x%02x\n", name, size, code[4], code[5], code[6], code[7]);
}

int main() {
    show("fullscreen", g_fullscreen, sizeof g_fullscreen);
    show("vignette", g_vignette, sizeof g_vignette);
}
