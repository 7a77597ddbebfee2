/* Loops that gain much from AVX2, in a library that runs on any x86-64. A caller has an SQ_INLINE
 * body, and an SQ_WIDE copy of it to run if sq_is_wide_cpu. Neither copy fuses a multiply with an
 * add, so both give the same bits. */
#pragma once

#include <stdbool.h>

#define SQ_INLINE __attribute__((always_inline)) static inline

#if defined(__x86_64__)
#define SQ_WIDE __attribute__((target("avx2"))) static
static inline bool sq_is_wide_cpu(void) { return __builtin_cpu_supports("avx2"); }
#else
#define SQ_WIDE static
static inline bool sq_is_wide_cpu(void) { return false; }
#endif
