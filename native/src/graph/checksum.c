#include "graph/checksum.h"

#include <stdatomic.h>

#define SLICES 16 /* bytes that are taken in one step */

static uint32_t tables[SLICES][256];

/* `state` is the CRC register, which zlib inverts on the way in and out. */
static uint32_t after_byte(uint32_t state) {
    for (int bit = 0; bit < 8; bit++) state = state >> 1 ^ (0xedb88320u & -(state & 1));
    return state;
}

/* The first caller makes them. Others do not wait for it: it may be the thread that their signal
 * interrupted, or one that a fork left behind. */
static bool has_tables(void) {
    enum { MISSING, BEGUN, MADE };
    static atomic_int progress;
    int seen = atomic_load(&progress);
    if (seen != MISSING || !atomic_compare_exchange_strong(&progress, &seen, BEGUN))
        return seen == MADE;
    for (unsigned byte = 0; byte < 256; byte++) tables[0][byte] = after_byte(byte);
    for (int slice = 1; slice < SLICES; slice++)
        for (unsigned byte = 0; byte < 256; byte++)
            tables[slice][byte] =
                tables[slice - 1][byte] >> 8 ^ tables[0][tables[slice - 1][byte] & 0xff];
    atomic_store(&progress, MADE);
    return true;
}

#if defined(__x86_64__)
#include <immintrin.h>

#define CARRYLESS __attribute__((target("pclmul"))) static

/* Moves 16 bytes forward by the distance that `powers` stands for, and adds `next`. */
CARRYLESS inline __m128i fold(__m128i sum, __m128i powers, __m128i next) {
    return _mm_clmulepi64_si128(sum, powers, 0x00) ^ _mm_clmulepi64_si128(sum, powers, 0x11) ^ next;
}

/* Takes `count` blocks of 16 bytes, at least one. The constants are x^(d + 32) and x^(d - 32)
 * modulo the polynomial, reflected, for distances d of 512 and 128 bits. */
CARRYLESS uint32_t after_blocks(uint32_t state, const __m128i_u *blocks, size_t count) {
    const __m128i by_four = {0x154442bd4, 0x1c6e41596}, by_one = {0x1751997d0, 0x0ccaa009e};
    __m128i sum = blocks[0] ^ _mm_cvtsi32_si128((int)state);
    size_t at = 1;
    if (count >= 4) {
        __m128i sums[4] = {sum, blocks[1], blocks[2], blocks[3]};
        for (at = 4; at + 4 <= count; at += 4)
#pragma GCC unroll 4
            for (size_t lane = 0; lane < 4; lane++)
                sums[lane] = fold(sums[lane], by_four, blocks[at + lane]);
        sum = fold(fold(fold(sums[0], by_one, sums[1]), by_one, sums[2]), by_one, sums[3]);
    }
    for (; at < count; at++) sum = fold(sum, by_one, blocks[at]);
    state = 0;
    for (at = 0; at < 16; at++) state = after_byte(state ^ ((const unsigned char *)&sum)[at]);
    return state;
}
#endif

uint32_t sq_crc32(uint32_t crc, sq_span span) {
    const unsigned char *bytes = (const unsigned char *)span.data;
    uint32_t state = ~crc;
#if defined(__x86_64__)
    if (span.length >= 16 && __builtin_cpu_supports("pclmul")) {
        state = after_blocks(state, (const __m128i_u *)bytes, span.length / 16);
        bytes += span.length / 16 * 16, span.length %= 16;
    }
#endif
    for (; span.length >= SLICES && has_tables(); span.length -= SLICES) {
        uint32_t next = 0;
#pragma GCC unroll 16
        for (int at = SLICES - 1; at >= 0; at--) /* what does not wait for `state` goes first */
            next ^= tables[SLICES - 1 - at][bytes[at] ^ (at < 4 ? state >> 8 * at & 0xff : 0)];
        state = next, bytes += SLICES;
    }
    while (span.length--) state = after_byte(state ^ *bytes++);
    return ~state;
}
