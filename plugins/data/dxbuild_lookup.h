#include "dxbuild_variant.h"
#ifndef DXBUILD_LOOKUP_H
#define DXBUILD_LOOKUP_H
typedef struct dxbuild_shader {
    const unsigned char *data;
    size_t size;
    const char *variant;
    uint32_t hash; /* of `variant`; a table is sorted by it */
} dxbuild_shader;

static inline const dxbuild_shader *dxbuild_lookup(const dxbuild_shader *table, size_t count, const char *variant) {
    uint32_t hash = dxbuild_hash_words(variant);
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table[middle].hash < hash) low = middle + 1;
        else high = middle;
    }
    for (; low < count && table[low].hash == hash; low++)
        if (dxbuild_same_variant(table[low].variant, variant)) return &table[low];
    return NULL;
}
#endif
