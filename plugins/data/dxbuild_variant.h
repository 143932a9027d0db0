#ifndef DXBUILD_VARIANT_H
#define DXBUILD_VARIANT_H
/* A variant is named by its defined axes, in any order, with spaces between: "RADIUS=3 HDR=1".
   "" and NULL name a variant that has none. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Move *text to its next word, and return that word's length: 0 at the end. */
static inline size_t dxbuild_next_word(const char **text) {
    *text += strspn(*text, " ");
    return strcspn(*text, " ");
}

/* The sum of each word's FNV-1a, so that order does not matter. */
static inline uint32_t dxbuild_hash_words(const char *text) {
    uint32_t sum = 0;
    size_t length;
    while (text && (length = dxbuild_next_word(&text)) != 0) {
        uint32_t hash = 2166136261u;
        for (; length; length--) hash = (hash ^ (unsigned char)*text++) * 16777619u;
        sum += hash;
    }
    return sum;
}

static inline int dxbuild_has_words(const char *text, const char *wanted) {
    size_t length, other;
    for (; wanted && (length = dxbuild_next_word(&wanted)) != 0; wanted += length) {
        const char *word = text ? text : "";
        for (; (other = dxbuild_next_word(&word)) != 0; word += other)
            if (other == length && memcmp(word, wanted, length) == 0) break;
        if (other == 0) return 0;
    }
    return 1;
}

static inline int dxbuild_same_variant(const char *a, const char *b) {
    return dxbuild_has_words(a, b) && dxbuild_has_words(b, a);
}
#endif
