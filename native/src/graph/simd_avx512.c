#include "graph/program.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define ROUTINE __attribute__((target("avx512f,avx2,fma,bmi"))) static
#define INLINE __attribute__((always_inline)) ROUTINE inline
#define LANES 16

typedef float vec __attribute__((vector_size(64)));
typedef int32_t ivec __attribute__((vector_size(64)));

INLINE vec splat(float x) { return _mm512_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vec at_least(vec floor, vec x) { return _mm512_max_ps(floor, x); }
INLINE unsigned nonzero(vec x) { return _mm512_cmp_ps_mask(x, splat(0), _CMP_NEQ_UQ); }

INLINE vec sum_pairs(vec a, vec b) { return _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b); }

/* Each 128-bit quarter gets that quarter's sum from each of four vectors. */
INLINE vec sum_quarters(const vec *x) {
    vec a = sum_pairs(x[0], x[1]), b = sum_pairs(x[2], x[3]);
    return _mm512_shuffle_ps(a, b, 0x44) + _mm512_shuffle_ps(a, b, 0xee);
}

INLINE vec sum_neighbours(vec a, vec b) {
    return _mm512_shuffle_f32x4(a, b, 0x88) + _mm512_shuffle_f32x4(a, b, 0xdd);
}

INLINE vec sum_each(const vec *x) {
    return sum_neighbours(sum_neighbours(sum_quarters(x), sum_quarters(x + 4)),
                          sum_neighbours(sum_quarters(x + 8), sum_quarters(x + 12)));
}

#include "graph/simd.h"

const sq_simd sq_avx512 = {"avx512", ROUTINES};
#endif
