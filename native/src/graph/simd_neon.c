#include "graph/program.h"

#if defined(__AARCH64EL__)
#include <arm_neon.h>

#define ROUTINE static
#define INLINE __attribute__((always_inline)) static inline
#define LANES 4

typedef float32x4_t vec;
typedef int32x4_t ivec;

INLINE vec splat(float x) { return vdupq_n_f32(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec at_least(vec floor, vec x) { return vmaxq_f32(floor, x); }

INLINE unsigned nonzero(vec x) {
    return vaddvq_u32(vbicq_u32((uint32x4_t){1, 2, 4, 8}, vceqzq_f32(x)));
}

INLINE vec sum_each(const vec *x) {
    return vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3]));
}

#include "graph/simd.h"

const sq_simd sq_neon = {"neon", ROUTINES};
#endif
