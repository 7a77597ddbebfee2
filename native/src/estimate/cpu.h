/* What the costs of tilings and of tree mappings share on a CPU. */
#pragma once

#include "estimate/path.h"
#include "estimate/tiles.h"

/* Of `active` threads, those that use one cache of a level. */
static inline float sq_cache_sharers(const sq_cpu *cpu, int level, float active) {
    return sq_ceil(active * cpu->caches[level].cores / cpu->cores);
}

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

/* For each of `threads` threads on one core to issue one group's instructions. */
float sq_core_seconds(const seqtune_counts *counts, const sq_cpu *cpu, const sq_constants *c,
                      float threads);
/* The estimator, for a CPU. */
sq_estimate sq_cpu_estimate(const seqtune_counts *counts, const sq_cpu *cpu, const sq_constants *c);

/* Arithmetic runs beside loads and stores, which share some of its slots. */
static inline float sq_side_by_side(float arithmetic, float moves) {
    return sq_most(arithmetic, moves) + 0.3f * sq_least(arithmetic, moves);
}

#define SQ_OVERFULL                                                                                \
    3.15f /* times its capacity, under 1% of a working set would stay in a cache                   \
           */

/* The part that stays of a working set, which is `fullness` times the cache's capacity. */
static inline float sq_staying(float fullness) {
    float held = sq_least(fullness, SQ_OVERFULL), square = held * held;
    return 1 / (1 + square * square) * (float)(held < SQ_OVERFULL);
}

#define SQ_CACHE_LANES 4 /* caches that are followed at once, as the lanes of a vector */

/* Hardware caches, as one thread sees them. One of 0 bytes is not in use. */
typedef struct sq_caches {
    float bytes[SQ_CACHE_LANES];
    float line_bytes; /* wasted at the ends of each row */
    int outermost;    /* the first of the path's steps whose loops run over these caches */
    bool is_kept;     /* from one pass of those loops to the next */
    /* By array: the cost of its bytes, and the room that each of its rows takes from the others
     * because they compete for the same sets. */
    float weights[SQ_MAX_ARRAYS][SQ_CACHE_LANES], pitches[SQ_MAX_ARRAYS][SQ_CACHE_LANES];
} sq_caches;

/* The weighted bytes that each cache fetches, if it takes in each block of `step` once. */
void sq_missed_bytes(const sq_nest *one, const sq_path *path, int step, const sq_caches *caches,
                     float missed[SQ_CACHE_LANES]);

/* The part that main memory adds to an array's time for short runs. It is read in blocks of `rows`
 * rows, each `row` bytes long, and a prefetcher follows about `streams` of them from block to block
 * for `outer_row` bytes. */
static inline float sq_run_loss(const sq_constants *c, float rows, float row, float outer_row,
                                float streams) {
    float followed = streams / (streams + rows * rows / streams);
    return c->run_bytes * (followed / outer_row + (1 - followed) / row);
}
