/* A tree kernel's arrays, in the form that is quickest to evaluate at a block. */
#pragma once

#include "space/kernel.h"

#define SQ_MAX_AXES (SQ_MAX_ARRAYS * SQ_MAX_RANK)
/* No count of bytes is larger, so two of them add up with no overflow. */
#define SQ_HUGE_BYTES ((INT64_C(1) << 62) - 1)

static inline int64_t sq_capped_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) || product > SQ_HUGE_BYTES ? SQ_HUGE_BYTES
                                                                             : product;
}

/* scale * block[loop] + offset + other_scale * size[other], where `other` has no loop. */
typedef struct sq_axis {
    int loop, other;
    int64_t scale, other_scale, offset;
} sq_axis;

typedef struct sq_shapes {
    const sq_kernel *kernel;
    bool simple; /* `axes` describes every axis; if not, the expressions are evaluated */
    int degree;  /* the largest rank */
    /* Every array has one or two axes, and each is just a loop's block. */
    bool is_plain;
    struct {
        int rows, columns; /* loops; a vector's `columns` is -1 */
    } plain[SQ_MAX_ARRAYS];
    sq_axis axes[SQ_MAX_AXES]; /* of all arrays, one after another */
} sq_shapes;

void sq_shapes_init(sq_shapes *shapes, const sq_kernel *kernel);
