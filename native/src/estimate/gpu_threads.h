/* How a work-group's tile is dealt out to its threads, and what each then loads. */
#pragma once

#include "estimate/gpu_launch.h"
#include "seqtune_estimate.h"

typedef struct sq_threads {
    float tile[SEQTUNE_MAX_LOOPS], ways[SEQTUNE_MAX_LOOPS];
    float in_warp[SEQTUNE_MAX_LOOPS]; /* of `ways`, those that are threads of one warp */
    bool is_ragged;                   /* a thread's tile does not divide the work-group's */
    /* Of one thread, in one step. */
    float tiles;          /* that it takes */
    float outputs, depth; /* of one such tile: its points, and the multiply-adds for each */
    float sums;           /* that it holds from step to step */
    float sharers;        /* threads that share one reduction */
    /* Added up over the inputs. */
    float operands;    /* elements that one tile reads */
    float overlapping; /* of those, the ones that several windows of a stencil share */
    float loads;
    float bank_cycles; /* of one warp */
} sq_threads;

/* The greatest power of two, up to `most`, that divides `x`. */
static inline float sq_power_in(float x, float most) {
    int64_t whole = (int64_t)sq_clamp(x, 1, 0x1p62f);
    return sq_least((float)(whole & -whole), most);
}

/* The axis along which an array lies in memory. */
static inline const sq_line *sq_contiguous_axis(const sq_nest *one, const sq_launch *launch,
                                                int array) {
    int rank = one->arrays[array].rank;
    return &one->arrays[array].axes[rank - 1 - (rank > 1 && launch->transposed >> array & 1)];
}

void sq_threads_init(sq_threads *t, const sq_nest *one, const sq_launch *launch);
void sq_threads_load_shared(sq_threads *t, const sq_nest *one, const sq_launch *launch, int array);
/* For code with no shared memory: one thread's accesses to an array, in one step. `lines` is set to
 * how many a warp touches in each. */
float sq_threads_accesses(const sq_threads *t, const sq_nest *one, const sq_launch *launch,
                          int array, float *lines);
/* Sets the counts of registers, once the inputs have been loaded. */
void sq_threads_count_registers(const sq_threads *t, const sq_nest *one, const sq_launch *launch,
                                seqtune_counts *counts);
