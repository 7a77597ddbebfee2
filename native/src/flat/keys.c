#include "flat/keys.h"

#include "base/wide.h"

#define EXPONENT 0x7f800000 /* of a float */

SQ_INLINE bool set_keys(const float *restrict scores, const float *restrict penalties, int32_t from,
                        int32_t to, int32_t *restrict keys) {
    int32_t exponents = 0;
    for (int32_t slot = from; slot < to; slot++) {
        int32_t bits;
        memcpy(&bits, &scores[slot], sizeof bits);
        exponents = (bits & EXPONENT) > exponents ? bits & EXPONENT : exponents;
        keys[slot] = sq_slot_key(scores[slot] + penalties[slot], slot);
    }
    return exponents != EXPONENT;
}

SQ_WIDE bool set_keys_wide(const float *restrict scores, const float *restrict penalties,
                           int32_t from, int32_t to, int32_t *restrict keys) {
    return set_keys(scores, penalties, from, to, keys);
}

bool sq_set_keys(const float *scores, const float *penalties, int32_t from, int32_t to,
                 int32_t *keys) {
    if (sq_is_wide_cpu()) return set_keys_wide(scores, penalties, from, to, keys);
    return set_keys(scores, penalties, from, to, keys);
}

SQ_INLINE int32_t least_key(const int32_t *keys, size_t count, int32_t least) {
    for (size_t at = 0; at < count; at++) least = keys[at] < least ? keys[at] : least;
    return least;
}

SQ_WIDE int32_t least_key_wide(const int32_t *keys, size_t count, int32_t least) {
    return least_key(keys, count, least);
}

int32_t sq_least_key(const int32_t *keys, size_t count, int32_t least) {
    return sq_is_wide_cpu() ? least_key_wide(keys, count, least) : least_key(keys, count, least);
}
