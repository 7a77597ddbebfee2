/* The innermost loops of a tiling on a CPU: a register tile, or plain loops. */
#pragma once

#include "estimate/cpu.h"
#include "estimate/tiles.h"

#define SQ_CPU_LINE_BYTES 64.0f

/* An input that some loops change, and others read again. */
static inline bool sq_is_reused(const sq_nest *one, const sq_array_model *array) {
    return !array->written && array->loops && array->loops != (1u << one->loops) - 1;
}

/* The instructions of one pass, with the meanings of seqtune_counts. */
typedef struct sq_pass {
    float arithmetic, stalls, loads, index;
} sq_pass;

typedef struct sq_inner_loops {
    /* The whole problem, as if one thread ran it. The last step's block is a pass: a register
     * tile over its parent's reductions, or one run of the innermost plain loop. */
    sq_path path;
    sq_pass pass;
} sq_inner_loops;

void sq_inner_loops_count(sq_inner_loops *inner, const sq_nest *one, const sq_tiling *tiling);
