/* CRC-32, as zlib computes it. */
#pragma once

#include "base/text.h"

/* `crc` is that of the bytes before these; 0 at the start. */
uint32_t sq_crc32(uint32_t crc, sq_span bytes);
