/* The arithmetic of blocks. The logarithms are good to 0.1%, and the same with every libm. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline int64_t sq_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t sq_max(int64_t a, int64_t b) { return a > b ? a : b; }

static inline float sq_least(float a, float b) { return a < b ? a : b; }
static inline float sq_most(float a, float b) { return a > b ? a : b; }

/* `x` is at least 0. Without SSE4.1, floorf and ceilf are calls or long sequences. */
static inline float sq_floor(float x) { return x < 0x1p23f ? (float)(int32_t)x : x; }
static inline float sq_ceil(float x) { return sq_floor(x) + (float)(sq_floor(x) < x); }

static inline float sq_clamp(float x, float low, float high) {
    x = x > low ? x : low;
    return x < high ? x : high;
}

/* Both are at least 1. */
static inline int64_t sq_ceil_div(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)(a - 1) / (uint64_t)b) + 1;
}

static inline int sq_floor_log2(int64_t x) { return 63 - __builtin_clzll((uint64_t)x); }

static inline int64_t sq_floor_power(int64_t x) { return INT64_C(1) << sq_floor_log2(x); }
static inline int sq_ceil_log2(int64_t x) { return x > 1 ? sq_floor_log2(x - 1) + 1 : 0; }
static inline int sq_factors_of_two(int64_t x) { return __builtin_ctzll((uint64_t)x); }
static inline bool sq_is_power(int64_t x) { return !(x & (x - 1)); }

/* `a` is at least 0 and `b` at least 1. Most divisors are powers of two, and need no division. */
static inline int64_t sq_quotient(int64_t a, int64_t b) {
    return sq_is_power(b) ? a >> sq_factors_of_two(b) : a / b;
}
static inline int64_t sq_remainder(int64_t a, int64_t b) {
    return sq_is_power(b) ? a & (b - 1) : a % b;
}

/* As sq_ceil_div, for a divisor that is likely to be 1 or another power of two. */
static inline int64_t sq_count_of(int64_t a, int64_t b) { return sq_quotient(a - 1, b) + 1; }

/* The least one; 0 if it overflows. */
static inline int64_t sq_common_multiple(int64_t a, int64_t b) {
    if (sq_is_power(a) && sq_is_power(b)) return sq_max(a, b);
    int64_t divisor = a, multiple;
    for (int64_t other = b, rest; other; divisor = other, other = rest) rest = divisor % other;
    return __builtin_mul_overflow(a / divisor, b, &multiple) ? 0 : multiple;
}

/* Exact at powers of two. `x` is positive and finite. */
static inline float sq_log2(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    float exponent = (float)((int)(bits >> 23) - 127), f = (float)(bits & 0x7fffff) * 0x1p-23f;
    return exponent + f + f * (1 - f) * (0.42286f - 0.15639f * f);
}

/* Exact at integers. `x` is from -63 to 63. */
static inline float sq_exp2(float x) {
    int whole = (int)(x + 64) - 64;
    float f = x - (float)whole, scale;
    uint32_t bits = (uint32_t)(whole + 127) << 23;
    memcpy(&scale, &bits, sizeof scale);
    return scale * (1 + f - f * (1 - f) * (0.30441f + 0.07825f * f));
}
