/* The analytic cost model: the busiest leaf's work, then each link's transfers, from the leaf up.
 */
#include "estimate/cpu.h"
#include "estimate/gpu.h"

#define SECOND_BUFFER 0.004f /* the part of the time that switching buffers takes */

/* The part of a level's bandwidth that its working children can draw. */
static float drawn(const sq_space *space, const sq_path *path, int step) {
    const seqtune_level *levels = space->actual.at;
    const sq_speeds *speeds = &space->speeds;
    float part = path->ways[step] / (float)levels[step].children;
    if (step >= speeds->unit) return 1;
    if (!sq_is_cached(space, step)) return part; /* each child has a link of its own */
    for (int below = step + 1; below < speeds->unit; below++)
        part *= path->ways[below] / (float)levels[below].children;
    if (levels[step].kind != SEQTUNE_MEMORY) return part;
    return sq_saturated(&space->constants, part);
}

/* To start a level's children on one block. A CPU's threads all start at once, at its top. */
static float start_seconds(const sq_space *space, const sq_path *path, int step) {
    const sq_constants *c = &space->constants;
    int64_t kind = space->actual.at[step].kind;
    if (kind == SEQTUNE_DEVICE) return c->launch_seconds;
    if (kind == SEQTUNE_MULTIPROCESSOR) return 2 * space->speeds.latency[step];
    if (!sq_is_cached(space, step))
        return c->child_latencies * space->speeds.latency[step] * sq_log2(2 * path->ways[step]);
    if (step && sq_is_cached(space, step - 1)) return 0;
    float threads = 1;
    for (int below = step; below < path->steps; below++) threads *= path->ways[below];
    return sq_fork_seconds(c, threads);
}

/* Caches prefetch by themselves, and a multiprocessor has other warps to run. */
static bool hides_latency(const sq_space *space, int step) {
    return sq_is_cached(space, step) || space->actual.at[step].kind == SEQTUNE_MULTIPROCESSOR;
}

/* The wait for each block, whatever its size. */
static float block_seconds(const sq_space *space, const sq_path *path, int step) {
    float latencies = hides_latency(space, step) ? 0.1f : 1;
    if (space->actual.at[step].kind == SEQTUNE_CLUSTER)
        latencies += space->constants.message_latencies * path->ways[step];
    return latencies * space->speeds.latency[step];
}

/* The time of a level's work and its transfers together. */
static float overlapped(const sq_space *space, const sq_path *path, int step, int pipeline,
                        float work, float transfers) {
    const sq_constants *c = &space->constants;
    float longer = sq_most(work, transfers), shorter = sq_least(work, transfers);
    if (pipeline == 2) longer *= 1 + SECOND_BUFFER;
    if (hides_latency(space, step)) return sq_cache_overlap(c, longer, shorter);
    if (pipeline == 1) return work + transfers;
    /* Nothing hides the first block of each parent. */
    float first = path->count[step] / path->count[step + 1];
    return longer + shorter * sq_least(c->pipeline_exposure + first, 1);
}

float sq_cost(const sq_nest *one, const seqtune_decision *decision) {
    const sq_space *space = one->space;
    sq_path path;
    sq_path_trace(&path, one, decision);
    bool on_gpu = sq_has_multiprocessors(space);
    float seconds =
        on_gpu ? sq_gpu_tree_seconds(one, &path, decision) : sq_leaf_seconds(one, &path);
    /* A GPU's time covers its multiprocessors and the level that hands them their blocks. */
    for (int step = on_gpu ? space->speeds.unit - 2 : path.steps - 1; step >= 0; step--) {
        float transfers = sq_traffic_bytes(one, &path, decision, step) /
                          (space->speeds.bandwidth[step] * drawn(space, &path, step));
        transfers += path.count[step + 1] * block_seconds(space, &path, step);
        seconds =
            overlapped(space, &path, step, decision->steps[step].pipeline, seconds, transfers) +
            path.count[step] * start_seconds(space, &path, step);
    }
    return seconds + space->constants.call_seconds;
}
