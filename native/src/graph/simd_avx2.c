#include "graph/program.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define ROUTINE __attribute__((target("avx2,fma,bmi"))) static
#define INLINE __attribute__((always_inline)) ROUTINE inline
#define LANES 8

typedef float vec __attribute__((vector_size(32)));
typedef int32_t ivec __attribute__((vector_size(32)));

INLINE vec splat(float x) { return _mm256_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vec at_least(vec floor, vec x) { return _mm256_max_ps(floor, x); }
INLINE unsigned nonzero(vec x) { return (unsigned)_mm256_movemask_ps((vec)(x != splat(0))); }

INLINE vec sum_halves(const vec *x) {
    return _mm256_hadd_ps(_mm256_hadd_ps(x[0], x[1]), _mm256_hadd_ps(x[2], x[3]));
}

INLINE vec sum_each(const vec *x) {
    vec a = sum_halves(x), b = sum_halves(x + 4);
    return _mm256_permute2f128_ps(a, b, 0x20) + _mm256_permute2f128_ps(a, b, 0x31);
}

#include "graph/simd.h"

const sq_simd sq_avx2 = {"avx2", ROUTINES};
#endif
