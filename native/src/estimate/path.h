/* What the busiest leaf, and each of its ancestors, is given to do. */
#pragma once

#include "estimate/space.h"

typedef struct sq_path {
    int loops, steps;
    /* By level, root first, and by loop: how many blocks it gets, and their extents added up. */
    float blocks[SEQTUNE_MAX_LEVELS][SEQTUNE_MAX_LOOPS];
    float extent[SEQTUNE_MAX_LEVELS][SEQTUNE_MAX_LOOPS];
    float count[SEQTUNE_MAX_LEVELS]; /* the product of `blocks` over the loops */
    float ways[SEQTUNE_MAX_LEVELS];  /* children in use */
    float vectors;                   /* along the vector loop at the leaf, short ones included */
    bool is_misaligned;              /* some leaf begins inside a vector */
} sq_path;

/* The block that `step` divides. */
static inline const int64_t *sq_parent_block(const sq_nest *one, const seqtune_decision *decision,
                                             int step) {
    return step ? decision->steps[step - 1].tunables : one->whole;
}

/* The mean block at a level. */
static inline void sq_mean_block(const sq_path *path, int level, float *block) {
    for (int loop = 0; loop < path->loops; loop++)
        block[loop] = path->extent[level][loop] / path->blocks[level][loop];
}

/* Whether a step's blocks reach its children through a hardware cache, rather than by a copy. */
static inline bool sq_is_cached(const sq_space *space, int step) {
    return space->rules.step[step].is_cache && space->actual.at[step].kind != SEQTUNE_CLUSTER;
}

/* Elements in a CPU's vector. */
static inline int64_t sq_vector_width(const sq_space *space) {
    return sq_max((int64_t)space->speeds.lanes * 4 / space->rules.element_bytes, 1);
}

void sq_path_trace(sq_path *path, const sq_nest *one, const seqtune_decision *decision);
/* The time for which the busiest leaf computes. */
float sq_leaf_seconds(const sq_nest *one, const sq_path *path);
/* What a level sends and receives for all its children, if each is as busy as the busiest. */
float sq_traffic_bytes(const sq_nest *one, const sq_path *path, const seqtune_decision *decision,
                       int step);
