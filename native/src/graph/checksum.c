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

uint32_t sq_crc32(uint32_t crc, sq_span span) {
    const unsigned char *bytes = (const unsigned char *)span.data;
    uint32_t state = ~crc;
    for (bool is_fast = has_tables(); is_fast && span.length >= SLICES; span.length -= SLICES) {
        uint32_t next = 0;
#pragma GCC unroll 16
        for (int at = SLICES - 1; at >= 0; at--) /* what does not wait for `state` goes first */
            next ^= tables[SLICES - 1 - at][bytes[at] ^ (at < 4 ? state >> 8 * at & 0xff : 0)];
        state = next, bytes += SLICES;
    }
    while (span.length--) state = after_byte(state ^ *bytes++);
    return ~state;
}
