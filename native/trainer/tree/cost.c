/* The analytic cost model: the busiest leaf's work, then each link's transfers, from the leaf up.
 */
#include "path.h"

/* The part of a level's bandwidth that its working children can draw. */
static float drawn(const sq_space *space, const sq_path *path, int step) {
    const seqtune_level *levels = space->actual.at;
    const sq_speeds *speeds = &space->speeds;
    float part = path->ways[step] / (float)levels[step].children, threads = 1;
    if (levels[step].kind == SEQTUNE_MULTIPROCESSOR)
        return sq_least(path->ways[step] / speeds->lanes, 1);
    if (step >= speeds->unit) return 1;
    for (int below = speeds->unit; below < path->steps; below++) threads *= path->ways[below];
    if (levels[step].kind == SEQTUNE_DEVICE) {
        float warps = threads / speeds->lanes; /* each keeps a few loads in flight */
        return sq_least(2 * part * warps / (warps + space->constants.warps / 2), 1);
    }
    if (!space->rules.step[step].is_cache) return part; /* each child has a link of its own */
    for (int below = step + 1; below < speeds->unit; below++)
        part *= path->ways[below] / (float)levels[below].children;
    if (levels[step].kind != SEQTUNE_MEMORY) return part;
    return sq_exp2(sq_clamp(space->constants.saturation * sq_log2(part), -60, 0));
}

/* To start a level's children on one block. A CPU's threads all start at once, at its top. */
static float start_seconds(const sq_space *space, const sq_path *path, int step) {
    const sq_constants *c = &space->constants;
    int64_t kind = space->actual.at[step].kind;
    if (kind == SEQTUNE_DEVICE) return c->launch_seconds;
    if (kind == SEQTUNE_MULTIPROCESSOR) return 2 * space->speeds.latency[step];
    if (!space->rules.step[step].is_cache)
        return c->child_latencies * space->speeds.latency[step] * path->ways[step];
    if (step && space->rules.step[step - 1].is_cache) return 0;
    float threads = 1;
    for (int below = step; below < path->steps; below++) threads *= path->ways[below];
    return threads > 1 ? c->fork_seconds + c->thread_seconds * threads : 0;
}

/* The part of the shorter of a level's work and its transfers that the longer does not hide. */
static float exposure(const sq_space *space, const sq_path *path, int step, int pipeline) {
    const sq_constants *c = &space->constants;
    /* A cache prefetches by itself, so a second buffer only takes up room. */
    if (space->rules.step[step].is_cache) return c->cache_exposure + 0.01f * (float)(pipeline - 1);
    if (space->actual.at[step].kind == SEQTUNE_MULTIPROCESSOR)
        return c->cache_exposure + 0.01f * (float)(pipeline - 1);
    if (pipeline == 1) return 1;
    /* Nothing hides the first block of each parent. */
    return c->pipeline_exposure + path->count[step] / path->count[step + 1];
}

float sq_cost(const sq_case *one, const seqtune_decision *decision) {
    const sq_space *space = one->space;
    sq_path path;
    sq_path_trace(&path, one, decision);
    float seconds = sq_leaf_seconds(one, &path);
    for (int step = path.steps - 1; step >= 0; step--) {
        float transfers = sq_traffic_bytes(one, &path, decision, step) /
                          (space->speeds.bandwidth[step] * drawn(space, &path, step));
        bool is_hidden = space->rules.step[step].is_cache ||
                         space->actual.at[step].kind == SEQTUNE_MULTIPROCESSOR;
        transfers += path.count[step + 1] * space->speeds.latency[step] * (is_hidden ? 0.1f : 1);
        seconds = sq_most(seconds, transfers) +
                  exposure(space, &path, step, decision->steps[step].pipeline) *
                      sq_least(seconds, transfers) +
                  path.count[step] * start_seconds(space, &path, step);
    }
    return seconds + space->constants.call_seconds;
}
