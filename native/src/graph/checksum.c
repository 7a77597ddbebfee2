#include "graph/checksum.h"

#include <string.h>

/* `state` is the CRC register, which zlib inverts on the way in and out. */
static uint32_t by_bits(uint32_t state, const unsigned char *bytes, size_t length) {
    for (size_t at = 0; at < length; at++) {
        state ^= bytes[at];
        for (int bit = 0; bit < 8; bit++) state = state >> 1 ^ (0xedb88320u & -(state & 1));
    }
    return state;
}

/* Slicing by eight. The tables take microseconds to make, so they need not be shared. */
uint32_t sq_crc32_portable(uint32_t crc, sq_span span) {
    const unsigned char *bytes = (const unsigned char *)span.data;
    uint32_t tables[8][256], state = ~crc;
    for (unsigned byte = 0; byte < 256; byte++)
        tables[0][byte] = by_bits(0, &(unsigned char){(unsigned char)byte}, 1);
    for (int slice = 1; slice < 8; slice++)
        for (unsigned byte = 0; byte < 256; byte++)
            tables[slice][byte] =
                tables[slice - 1][byte] >> 8 ^ tables[0][tables[slice - 1][byte] & 0xff];
    for (; span.length >= 8; bytes += 8, span.length -= 8) {
        uint32_t next = 0;
        for (int at = 0; at < 8; at++)
            next ^= tables[7 - at][bytes[at] ^ (at < 4 ? state >> 8 * at & 0xff : 0)];
        state = next;
    }
    return ~by_bits(state, bytes, span.length);
}

#if defined(__x86_64__)
#include <immintrin.h>

#define CARRYLESS __attribute__((target("pclmul")))

static __m128i load(const unsigned char *bytes) { return _mm_loadu_si128((const __m128i *)bytes); }

/* Moves `sum` forward over the distance that `powers` stands for, and adds `next`. */
CARRYLESS static __m128i fold(__m128i sum, __m128i powers, __m128i next) {
    return _mm_clmulepi64_si128(sum, powers, 0x00) ^ _mm_clmulepi64_si128(sum, powers, 0x11) ^ next;
}

/* The constants are x^(d - 32) and x^(d + 32) modulo the polynomial, reflected, for d bits. */
CARRYLESS static uint32_t by_folding(uint32_t state, const unsigned char *bytes, size_t length) {
    if (length < 64) return by_bits(state, bytes, length);
    const __m128i over_512 = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
    const __m128i over_128 = _mm_set_epi64x(0x0ccaa009e, 0x1751997d0);
    __m128i sums[4];
    for (int lane = 0; lane < 4; lane++) sums[lane] = load(bytes + 16 * lane);
    sums[0] ^= _mm_cvtsi32_si128((int)state);
    size_t at = 64;
    for (; at + 64 <= length; at += 64)
        for (int lane = 0; lane < 4; lane++)
            sums[lane] = fold(sums[lane], over_512, load(bytes + at + 16 * lane));
    __m128i sum = sums[0];
    for (int lane = 1; lane < 4; lane++) sum = fold(sum, over_128, sums[lane]);
    for (; at + 16 <= length; at += 16) sum = fold(sum, over_128, load(bytes + at));
    unsigned char folded[16];
    memcpy(folded, &sum, sizeof folded);
    return by_bits(by_bits(0, folded, sizeof folded), bytes + at, length - at);
}

uint32_t sq_crc32(uint32_t crc, sq_span bytes) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("pclmul")) return sq_crc32_portable(crc, bytes);
    return ~by_folding(~crc, (const unsigned char *)bytes.data, bytes.length);
}

#elif defined(__AARCH64EL__) && defined(__linux__)
#include <sys/auxv.h>

uint32_t sq_crc32(uint32_t crc, sq_span bytes) {
    if (!(getauxval(AT_HWCAP) & HWCAP_CRC32)) return sq_crc32_portable(crc, bytes);
    uint32_t state = ~crc;
    for (; bytes.length >= 8; bytes.data += 8, bytes.length -= 8) {
        uint64_t word;
        memcpy(&word, bytes.data, 8);
        /* GCC and Clang spell the intrinsic's target differently. */
        __asm__(".arch_extension crc\n\tcrc32x %w0, %w0, %x1" : "+r"(state) : "r"(word));
    }
    return ~by_bits(state, (const unsigned char *)bytes.data, bytes.length);
}

#else
uint32_t sq_crc32(uint32_t crc, sq_span bytes) { return sq_crc32_portable(crc, bytes); }
#endif
