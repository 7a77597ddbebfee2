/* What one work-group does, in counts.
 *
 * It runs its reduction in steps. In each, it copies a block of the inputs to shared memory, from
 * where its threads load them into registers. */
#pragma once

#include "estimate/gpu.h"
#include "estimate/gpu_hardware.h"

typedef struct sq_group {
    float count, steps; /* work-groups in the launch, and the steps of each */
    float warps;
    bool is_ragged;      /* some tiles cross the problem's edge, so the code masks its copies */
    bool in_warp_groups; /* its matrix units read shared memory themselves */

    /* Of one thread. */
    float tiles;          /* that it takes in one step */
    float outputs, depth; /* of one such tile: its points, and the multiply-adds for each */
    float operands;       /* elements that one tile reads */
    float overlapping;    /* of those, the ones that several windows of a stencil share */
    float sums;           /* that it holds from step to step */
    float sharers;        /* threads that share one reduction */
    float loads;          /* from shared memory, in each step */

    /* Of all its threads, in each step. */
    float input_bytes, shared_bytes; /* that they copy; and of those, into shared memory */
    float narrow_bytes;              /* of those, in pieces too small to copy in the background */
    float copies;                    /* instructions */
    float step_bytes;                /* that the L2 sends for them */
    float bank_cycles;               /* for which shared memory, or the L1, is busy */

    /* Of all its threads, once. */
    float fixed_bytes, stores;
} sq_group;

sq_group sq_group_of(const sq_case *one, const sq_launch *launch, const sq_gpu *gpu);
/* A thread needs registers for its sums. It also wants them for its operands and its copies. */
sq_registers sq_registers_of(const sq_case *one, const sq_launch *launch, const sq_gpu *gpu,
                             const sq_group *g);
