/* One launch of a kernel on a GPU. Tilings and tree mappings are both turned into one.
 * docs/cost-model.md explains the model. */
#pragma once

#include "estimate/path.h"
#include "estimate/tiles.h"

typedef struct sq_launch {
    float whole[SEQTUNE_MAX_LOOPS];  /* what the device is given */
    float group[SEQTUNE_MAX_LOOPS];  /* a work-group's tile */
    float thread[SEQTUNE_MAX_LOOPS]; /* if `has_thread_tile`: a thread's, or with matrix units a
                                        warp's */
    float ways[SEQTUNE_MAX_LOOPS];   /* threads along each loop, likewise */
    float threads;                   /* of a work-group */
    float buffers, held_buffers;     /* the pipeline's depth, and its buffers in shared memory */
    float splits;                    /* work-groups that share one reduction */
    float busiest; /* the most work-groups that one multiprocessor gets; 0 for an even share */
    unsigned transposed; /* bit i is set if array i lies along its first axis */
    bool has_thread_tile, matrix_units, interleaved;
} sq_launch;

static inline bool sq_has_multiprocessors(const sq_space *space) {
    return space->actual.at[space->speeds.unit].kind == SEQTUNE_MULTIPROCESSOR;
}

/* Of one thread. It spills if it needs more than its limit. */
typedef struct sq_registers {
    float needed, wanted, limit;
} sq_registers;

sq_registers sq_gpu_tree_registers(const sq_case *one, const seqtune_decision *decision);
sq_estimate sq_launch_estimate(const sq_case *one, const sq_launch *launch);

sq_estimate sq_gpu_tiling(const sq_case *one, const sq_tiling *tiling);
/* All the launches on the busiest device. */
float sq_gpu_tree_seconds(const sq_case *one, const sq_path *path,
                          const seqtune_decision *decision);
