/* Read a pack that dxbuild wrote. C99 or C++11; it allocates nothing and copies nothing.

       dxbuild_pack pack;
       dxbuild_pack_shader shader;
       if (dxbuild_pack_open(&pack, bytes, size) == DXBUILD_PACK_OK &&
           dxbuild_pack_find(&pack, "blur", "RADIUS=3 HDR=1", DXBUILD_DXIL, &shader))
           use(shader.data, shader.size);

   The bytes must stay in place, unchanged, while the pack and its shaders are in use. */
#include "dxbuild_variant.h"
#ifndef DXBUILD_PACK_H
#define DXBUILD_PACK_H

enum { DXBUILD_PACK_VERSION = 1, DXBUILD_PACK_HEADER_SIZE = 32, DXBUILD_PACK_ENTRY_SIZE = 32 };
enum { DXBUILD_DXIL = 0, DXBUILD_SPIRV = 1 };

typedef enum dxbuild_pack_status {
    DXBUILD_PACK_OK,
    DXBUILD_PACK_NOT_A_PACK,
    DXBUILD_PACK_OTHER_VERSION,
    DXBUILD_PACK_DAMAGED /* cut short, or something in it lies out of bounds */
} dxbuild_pack_status;

typedef struct dxbuild_pack {
    const unsigned char *bytes;
    const char *strings;
    size_t count; /* of shaders */
} dxbuild_pack;

typedef struct dxbuild_pack_shader {
    const unsigned char *data; /* aligned to 16 bytes if the pack is */
    size_t size;
    const char *target;
    const char *variant;
    uint32_t format;
} dxbuild_pack_shader;

static inline uint32_t dxbuild_pack_u32(const unsigned char *at) {
    return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline uint64_t dxbuild_pack_u64(const unsigned char *at) {
    return dxbuild_pack_u32(at) | (uint64_t)dxbuild_pack_u32(at + 4) << 32;
}

static inline const unsigned char *dxbuild_pack_entry(const unsigned char *bytes, size_t index) {
    return bytes + DXBUILD_PACK_HEADER_SIZE + index * DXBUILD_PACK_ENTRY_SIZE;
}

/* Check every offset, so that no later call can read outside `data`. A pack that fails is left empty. */
static inline dxbuild_pack_status dxbuild_pack_open(dxbuild_pack *pack, const void *data, size_t size) {
    const unsigned char *bytes = (const unsigned char *)data;
    uint64_t total, start;
    uint32_t count, strings, index, previous = 0;
    memset(pack, 0, sizeof *pack);
    if (!bytes || size < 4 || memcmp(bytes, "DXPK", 4) != 0) return DXBUILD_PACK_NOT_A_PACK;
    if (size < DXBUILD_PACK_HEADER_SIZE) return DXBUILD_PACK_DAMAGED;
    if (dxbuild_pack_u32(bytes + 4) != DXBUILD_PACK_VERSION) return DXBUILD_PACK_OTHER_VERSION;
    count = dxbuild_pack_u32(bytes + 8);
    strings = dxbuild_pack_u32(bytes + 12);
    total = dxbuild_pack_u64(bytes + 16);
    start = DXBUILD_PACK_HEADER_SIZE + (uint64_t)count * DXBUILD_PACK_ENTRY_SIZE + strings;
    if (total > size || start > total || strings == 0 || bytes[start - 1] != 0) return DXBUILD_PACK_DAMAGED;
    for (index = 0; index < count; index++) {
        const unsigned char *entry = dxbuild_pack_entry(bytes, index);
        uint64_t offset = dxbuild_pack_u64(entry + 16), length = dxbuild_pack_u64(entry + 24);
        if (dxbuild_pack_u32(entry) < previous || dxbuild_pack_u32(entry + 8) >= strings ||
            dxbuild_pack_u32(entry + 12) >= strings || offset < start || offset > total ||
            offset % 16 != 0 || length > total - offset)
            return DXBUILD_PACK_DAMAGED;
        previous = dxbuild_pack_u32(entry);
    }
    pack->bytes = bytes;
    pack->strings = (const char *)dxbuild_pack_entry(bytes, count);
    pack->count = count;
    return DXBUILD_PACK_OK;
}

/* Fill in `shader` and return 1, or return 0 if `index` is not below pack->count. */
static inline int dxbuild_pack_get(const dxbuild_pack *pack, size_t index, dxbuild_pack_shader *shader) {
    const unsigned char *entry;
    if (index >= pack->count) return 0;
    entry = dxbuild_pack_entry(pack->bytes, index);
    shader->format = dxbuild_pack_u32(entry + 4);
    shader->target = pack->strings + dxbuild_pack_u32(entry + 8);
    shader->variant = pack->strings + dxbuild_pack_u32(entry + 12);
    shader->data = pack->bytes + dxbuild_pack_u64(entry + 16);
    shader->size = (size_t)dxbuild_pack_u64(entry + 24);
    return 1;
}

/* Fill in `shader` and return 1, or return 0 if there is no such shader. */
static inline int dxbuild_pack_find(const dxbuild_pack *pack, const char *target, const char *variant,
                                    uint32_t format, dxbuild_pack_shader *shader) {
    uint32_t hash = dxbuild_hash_words(target) + dxbuild_hash_words(variant);
    size_t low = 0, high = pack->count;
    dxbuild_pack_shader found;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (dxbuild_pack_u32(dxbuild_pack_entry(pack->bytes, middle)) < hash) low = middle + 1;
        else high = middle;
    }
    for (; dxbuild_pack_get(pack, low, &found); low++) {
        if (dxbuild_pack_u32(dxbuild_pack_entry(pack->bytes, low)) != hash) break;
        if (found.format == format && strcmp(found.target, target) == 0 &&
            dxbuild_same_variant(found.variant, variant)) {
            *shader = found;
            return 1;
        }
    }
    return 0;
}

#ifdef __cplusplus
/* The same, by a key of the pack's generated header: blur_variant(blur_RADIUS_3, blur_HDR_true). */
extern "C++" {
template <class Key>
static inline int dxbuild_pack_find(const dxbuild_pack *pack, Key key, uint32_t format,
                                    dxbuild_pack_shader *shader) {
    const auto name = dxbuild_name_of(key);
    return dxbuild_pack_find(pack, name.target, name.variant, format, shader);
}
}
#endif
#endif
