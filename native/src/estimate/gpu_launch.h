/* One launch of a loop nest on a GPU. Tilings and tree mappings are both turned into one. */
#pragma once

#include "estimate/space.h"

/* The inputs along one axis under one output. */
static inline float sq_window_of(const sq_line *axis) {
    return axis->offset + axis->slopes[0] + axis->slopes[1];
}

typedef struct sq_launch {
    float whole[SEQTUNE_MAX_LOOPS];  /* what the device is given */
    float group[SEQTUNE_MAX_LOOPS];  /* a work-group's tile */
    float thread[SEQTUNE_MAX_LOOPS]; /* a thread's, or with matrix units a warp's */
    float ways[SEQTUNE_MAX_LOOPS];   /* those along each loop */
    float threads;                   /* of a work-group */
    float stages;                    /* of the pipeline */
    float splits;                    /* work-groups that share one reduction */
    unsigned transposed;             /* as in sq_tiling */
    bool has_thread_tile; /* if not, the code leaves `thread` and `ways` to its compiler */
    bool has_shared_memory, matrix_units, is_exact, interleaved;
} sq_launch;
