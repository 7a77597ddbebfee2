/* What the costs of tilings and of tree mappings share on a CPU. */
#pragma once

#include "estimate/path.h"

/* Work and the transfers of a cache together. Caches prefetch by themselves. */
static inline float sq_cache_overlap(const sq_constants *c, float work, float transfers) {
    float longer = sq_most(work, transfers), shorter = sq_least(work, transfers);
    return longer + c->cache_exposure * shorter * (0.3f + 0.7f * shorter / longer);
}

/* The part of main memory's bandwidth that a part of its cores can draw. */
static inline float sq_saturated(const sq_constants *c, float part) {
    return sq_exp2(sq_clamp(c->saturation * sq_log2(part), -60, 0));
}

static inline float sq_fork_seconds(const sq_constants *c, float threads) {
    return threads > 1 ? c->fork_seconds + c->thread_seconds * threads : 0;
}

/* A core's work is counted in operations: the time of one multiply-add on a whole vector. */

/* Arithmetic runs beside loads and stores, which share some of its slots. */
static inline float sq_side_by_side(float arithmetic, float moves) {
    return sq_most(arithmetic, moves) + 0.3f * sq_least(arithmetic, moves);
}

/* For each of `threads` threads on one core to run `operations`. */
static inline float sq_core_seconds(const sq_space *space, float operations, float threads) {
    return operations * 2 * space->speeds.lanes / space->speeds.flops[space->speeds.unit] *
           threads / (1 + 2 * space->constants.smt_gain * (1 - 1 / threads));
}

/* The capacity of a level that is a cache; a typical one if `bytes` is unknown. */
static inline float sq_cache_capacity(int64_t kind, int64_t bytes) {
    if (bytes > 0) return (float)bytes;
    return kind == SEQTUNE_CACHE ? 0x1p24f : kind == SEQTUNE_CORE ? 0x1p19f : 0x1p15f;
}

/* A hardware cache, as one thread sees it. */
typedef struct sq_cache {
    float bytes;
    float line_bytes; /* wasted at the ends of each row */
    float way_bytes;  /* rows this far apart compete for one set; 0 to take no account of it */
    int outermost;    /* the first of the path's steps whose loops run over this cache */
    bool is_kept;     /* from one pass of those loops to the next */
    float weights[SQ_MAX_ARRAYS]; /* the cost of each array's bytes */
} sq_cache;

/* The weighted bytes that a cache fetches, if it takes in each block of `step` once. */
float sq_missed_bytes(const sq_case *one, const sq_path *path, int step, const sq_cache *cache);

/* The part that main memory adds to an array's time for short runs. It is read in blocks of `rows`
 * rows, each `row` bytes long, and a prefetcher follows about `streams` of them from block to block
 * for `outer_row` bytes. */
static inline float sq_run_loss(const sq_constants *c, float rows, float row, float outer_row,
                                float streams) {
    float followed = streams / (streams + rows * rows / streams);
    return c->run_bytes * (followed / outer_row + (1 - followed) / row);
}
