/* A slot's key sorts as its score does and ends in the slot's number, so one vector minimum finds
 * the best slot, and a tie goes to the first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SQ_MAX_SLOTS 256

static inline int32_t sq_slot_key(float score, int32_t slot) {
    int32_t bits;
    memcpy(&bits, &score, sizeof bits);
    return ((bits < 0 ? bits ^ INT32_MAX : bits) & -SQ_MAX_SLOTS) | slot;
}

/* The keys of the slots from `from` up to `to`, from their scores plus their penalties. False if a
 * score is not finite. */
bool sq_set_keys(const float *scores, const float *penalties, int32_t from, int32_t to,
                 int32_t *keys);
/* The least of the first `count` keys and `least`. */
int32_t sq_least_key(const int32_t *keys, size_t count, int32_t least);
