/* The time of a tiling, or of a tree mapping, on a GPU. */
#pragma once

#include "estimate/gpu_time.h"
#include "estimate/path.h"
#include "estimate/tiles.h"

sq_estimate sq_gpu_tiling(const sq_nest *one, const sq_tiling *tiling);
/* One launch on the busiest device. */
sq_launch_time sq_gpu_tree_launch(const sq_nest *one, const sq_path *path,
                                  const seqtune_decision *decision);

/* All of them. */
static inline float sq_gpu_tree_seconds(const sq_nest *one, const sq_path *path,
                                        const seqtune_decision *decision) {
    int unit = one->space->speeds.unit;
    return path->count[unit ? unit - 1 : 0] *
           (float)sq_gpu_tree_launch(one, path, decision).seconds;
}
