/* The compiler turns these vectors into whatever the target has, scalars included. */
#include "graph/program.h"

#define ROUTINE static
#define INLINE __attribute__((always_inline)) static inline
#define LANES 4

typedef float vec __attribute__((vector_size(16)));
typedef int32_t ivec __attribute__((vector_size(16)));

INLINE vec splat(float x) { return (vec){x, x, x, x}; }
INLINE vec multiply_add(vec a, vec b, vec c) { return a * b + c; }

INLINE vec at_least(vec floor, vec x) {
    ivec below = x < floor;
    return (vec)((below & (ivec)floor) | (~below & (ivec)x));
}

INLINE unsigned nonzero(vec x) {
    ivec bits = (x != splat(0)) & (ivec){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
}

INLINE float sum_lanes(vec x) { return (x[0] + x[1]) + (x[2] + x[3]); }

INLINE vec sum_each(const vec *x) {
    return (vec){sum_lanes(x[0]), sum_lanes(x[1]), sum_lanes(x[2]), sum_lanes(x[3])};
}

#include "graph/simd.h"

const sq_simd sq_portable = {"portable", ROUTINES};
