#ifndef DXBUILD_KEYS_H
#define DXBUILD_KEYS_H
#include <stddef.h>
#include <stdint.h>
#include <string.h>

extern "C++" {
/* A key as the text that lookups and packs go by. dxbuild_name_of(key) returns one. */
template <size_t Size> struct dxbuild_name {
    const char *target;
    char variant[Size];
};

/* A key's digits are the numbers of its values, with the first axis lowest. `counts` says how many values
   each axis has, and ends in 0. `words` has the text of every value, axis by axis. */
template <size_t Size>
inline dxbuild_name<Size> dxbuild_spell(const char *target, const uint32_t *counts, const char *const *words,
                                        uint64_t key) {
    dxbuild_name<Size> name;
    size_t end = 0;
    name.target = target;
    for (; *counts; words += *counts, key /= *counts, counts++) {
        const char *word = words[key % *counts];
        if (*word && end) name.variant[end++] = ' ';
        while (*word) name.variant[end++] = *word++;
    }
    name.variant[end] = 0;
    if (key) memcpy(name.variant, "?", 2); /* out of range, so it must find nothing */
    return name;
}
}
#endif
