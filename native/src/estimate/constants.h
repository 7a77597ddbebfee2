/* The cost model's constants. Training on timings fits a factor for each. */
#pragma once

#include "estimate/cpu_constants.h"
#include "estimate/gpu_constants.h"

#define SQ_CONSTANTS(X) SQ_CPU_CONSTANTS(X) SQ_GPU_CONSTANTS(X)

typedef struct sq_constants {
#define SQ_FIELD(name, value) float name;
    SQ_CONSTANTS(SQ_FIELD)
#undef SQ_FIELD
} sq_constants;

/* `factors` has one for each constant, or is NULL. */
static inline sq_constants sq_constants_times(const double *factors) {
    sq_constants c;
#define SQ_SCALE(name, value) c.name = (float)((value) * (factors ? *factors++ : 1));
    SQ_CONSTANTS(SQ_SCALE)
#undef SQ_SCALE
    return c;
}
