/* A tree kernel on a machine, and one case of it: what every estimate of a loop nest starts from.
 */
#pragma once

#include "estimate/cpu_hardware.h"
#include "estimate/gpu_hardware.h"
#include "space/speeds.h"
#include "space/tree_rules.h"

/* It points into itself, so a copy is good only while the original lives. */
typedef struct sq_space {
    sq_levels described, actual;
    sq_speeds assumed, speeds; /* of those two */
    sq_constants constants;
    sq_cpu cpu;
    sq_gpu gpu; /* if it has multiprocessors */
    int64_t variants[SQ_MAX_VARIANTS];
    int variant_choices[SQ_MAX_VARIANTS];
    sq_shapes shapes;
    sq_rules rules;
    bool unrolls; /* for a tiling that does not say */
} sq_space;

/* An axis's extent at a block, as a line through its smallest and its largest. */
typedef struct sq_line {
    int loops[2];
    float slopes[2], offset;
} sq_line;

typedef struct sq_array_model {
    int rank;
    unsigned loops; /* bit i is set if loop i changes its block */
    bool read, written;
    sq_line axes[SQ_MAX_RANK];
    float row; /* elements along the whole array's last axis */
} sq_array_model;

static inline float sq_line_at(const sq_line *line, const float *block) {
    return line->offset + line->slopes[0] * block[line->loops[0]] +
           line->slopes[1] * block[line->loops[1]];
}

/* The elements in one row of an array's block; `rows` is set to how many rows it has. */
static inline float sq_row_of(const sq_array_model *array, const float *block, float *rows) {
    *rows = 1;
    for (int axis = 0; axis < array->rank - 1; axis++)
        *rows *= sq_line_at(&array->axes[axis], block);
    return sq_line_at(&array->axes[array->rank - 1], block);
}

typedef struct sq_nest {
    const sq_space *space;
    sq_problem problem; /* its loops are in the kernel's order; all below are in that of `order` */
    bool is_normal;
    int loops;
    int order[SEQTUNE_MAX_LOOPS]; /* each loop's index in the kernel */
    unsigned dropped;             /* bit i is set if the kernel's loop i is left out */
    unsigned reductions;          /* bit i is set if loop i is one */
    int64_t whole[SEQTUNE_MAX_LOOPS];
    int array_count;
    sq_array_model arrays[SQ_MAX_ARRAYS];
    int vector_loop;       /* the one that runs along rows */
    float flops_per_point; /* for each combination of the loops' indices */
} sq_nest;

static inline bool sq_has_multiprocessors(const sq_space *space) {
    return space->actual.at[space->speeds.unit].kind == SEQTUNE_MULTIPROCESSOR;
}

static inline bool sq_reduces(const sq_nest *one, int loop) { return one->reductions >> loop & 1; }

/* A model sees `described`, and estimates are for `actual`, which has the same levels. `factors`
 * multiply the constants. They, `variants` and `options` may be NULL. `kernel` must outlive it. */
seqtune_status sq_space_init(sq_space *space, const sq_kernel *kernel, const sq_levels *described,
                             const sq_levels *actual, const int64_t *variants,
                             const double *factors, const seqtune_bind_options *options,
                             seqtune_error *error);
/* Gives it other factors. */
void sq_space_scale(sq_space *space, const double *factors);
/* With the kernel's loops, in its order. False if the sizes overflow, or nothing fits. `sizes` must
 * outlive it. */
bool sq_nest_init(sq_nest *one, const sq_space *space, const int64_t *sizes);
/* Rewrites a case in the one form that all ways of writing its nest share. The `dropped` loops,
 * which must have extent 1, and all axes of extent 1 that no other loop changes, are left out.
 * Parallel loops come first, in the order of the output's axes, and then the reductions. */
void sq_nest_normalise(sq_nest *one, unsigned dropped);

/* The time of a legal tree mapping. */
float sq_cost(const sq_nest *one, const seqtune_decision *decision);
