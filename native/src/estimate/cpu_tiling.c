/* A tiling on a CPU: the busiest thread's work, and what it fetches into each of three caches.
 * docs/cost-model.md explains the model. */
#include <math.h>

#include "estimate/cpu_hardware.h"
#include "estimate/cpu_loops.h"

#define LINE_BYTES 64.0f
#define CACHE_WAYS 8.0f
#define QUEUED_SHARE 0.5f /* of codes, those that take tasks from a queue */

static float footprint(const sq_case *one, const float *block) {
    float elements = 0;
    for (int at = 0; at < one->array_count; at++) {
        float rows, row = sq_row_of(&one->arrays[at], block, &rows);
        elements += rows * row;
    }
    return elements * (float)one->space->rules.element_bytes;
}

/* How the first tiles are dealt out. */
typedef struct sharing {
    float tasks;  /* first tiles that can run at once */
    float active; /* threads that get one */
    float part;   /* of the whole work, that the busiest thread has */
} sharing;

/* Threads take even runs of the tasks, in the order of the kernel's loops, so the first has the
 * fewest short ones. `path` is cut down to its run. */
static sharing share_out(sq_path *path, const sq_case *one, const sq_tiling *tiling,
                         float threads) {
    float ways[SEQTUNE_MAX_LOOPS], full[SEQTUNE_MAX_LOOPS], splits = (float)tiling->splits;
    float long_tasks = 1;
    sharing s = {.tasks = 1};
    for (int loop = 0; loop < path->loops; loop++) {
        ways[loop] = path->blocks[1][loop];
        full[loop] = sq_least((float)tiling->blocks[0][loop] / path->extent[0][loop], 1);
        if (sq_reduces(one, loop)) {
            splits /= ways[loop] = sq_least(splits, path->extent[0][loop]);
            full[loop] = 1 / ways[loop];
        }
        s.tasks *= ways[loop];
        long_tasks *= sq_most(floorf(1 / full[loop] + 0.25f), 1);
    }
    float own = ceilf(s.tasks / threads), left = own, slab = s.tasks, slab_part = 1;
    s.active = sq_least(s.tasks, threads);
    for (int loop = 0; loop < path->loops; loop++) {
        slab /= ways[loop];
        float slabs = floorf(left / slab);
        s.part += slab_part * sq_least(slabs * full[loop], 1);
        left = sq_most(left - slabs * slab, 0), slab_part *= full[loop];
    }
    /* A queue of tasks does better, as the short ones fill the gaps. Code may have either. */
    float queued = sq_least(ceilf(long_tasks / threads) * slab_part, s.part);
    s.part =
        sq_clamp(s.part + QUEUED_SHARE * (sq_most(queued, 1 / s.active) - s.part), 1 / s.active, 1);
    for (int loop = path->loops - 1; loop >= 0; loop--) {
        float taken = sq_least(own, ways[loop]), kept = taken / ways[loop];
        own /= taken;
        for (int level = 1; level <= path->steps; level++)
            path->blocks[level][loop] *= kept, path->extent[level][loop] *= kept;
    }
    for (int level = 1; level <= path->steps; level++) path->count[level] *= s.part;
    return s;
}

/* Code with a register tile usually packs the inputs that it reads again, for each first tile. */
static bool is_packed(const sq_case *one, const sq_tiling *tiling, const sq_array_model *array) {
    unsigned every_loop = (1u << one->loops) - 1;
    return tiling->unrolled && !array->written && array->loops && array->loops != every_loop;
}

/* How much longer a cache takes over an array for the short runs in which it is first read. */
static float run_factor(const sq_case *one, const sq_tiling *tiling, const sq_path *path,
                        const sq_array_model *array, int cache) {
    const sq_constants *c = &one->space->constants;
    float element = (float)one->space->rules.element_bytes, block[SEQTUNE_MAX_LOOPS], rows;
    bool packed = is_packed(one, tiling, array);
    sq_mean_block(path, packed ? 1 : path->steps - 1, block);
    float outer_row = sq_most(sq_row_of(array, block, &rows) * element, LINE_BYTES);
    if (!packed) sq_mean_block(path, path->steps, block);
    float row = sq_row_of(array, block, &rows);
    if (row >= array->row) return 1;
    float loss =
        sq_run_loss(c, rows, sq_most(row * element, LINE_BYTES), outer_row, c->pass_streams);
    /* Nothing prefetches for a plain loop that walks down a column. */
    float factor = !tiling->unrolled && row == 1 && rows > 1 ? c->column_cost : 1;
    return factor + loss * (cache == SQ_CPU_CACHES - 1 ? 1 : cache ? c->cache_runs : 0);
}

/* The time that the busiest thread takes to fill one of the caches. */
static float fill_seconds(const sq_case *one, const sq_tiling *tiling, const sq_path *path,
                          const sq_cpu *p, const sharing *s, int index) {
    const sq_constants *c = &one->space->constants;
    const sq_cpu_cache *level = &p->caches[index];
    bool from_memory = index == SQ_CPU_CACHES - 1;
    float sharers = ceilf(s->active * level->cores / p->cores), bandwidth = level->bandwidth;
    /* What several threads read is held once. */
    float copies =
        sq_least(sharers, footprint(one, path->extent[0]) / footprint(one, path->extent[1]));
    sq_cache cache = {
        .bytes = level->bytes / sq_most(copies, 1), .line_bytes = LINE_BYTES, .is_kept = true};
    if (!tiling->unrolled && !from_memory) cache.way_bytes = cache.bytes / CACHE_WAYS;
    for (int at = 0; at < one->array_count; at++) {
        const sq_array_model *array = &one->arrays[at];
        cache.weights[at] = (1 + (array->written ? c->write_cost : 0)) *
                            run_factor(one, tiling, path, array, index);
    }
    if (from_memory)
        bandwidth =
            sq_least(p->memory_bandwidth * sq_saturated(c, sq_least(s->active / p->cores, 1)),
                     p->most_bandwidth) /
            s->active;
    else
        bandwidth /= sharers;
    return sq_missed_bytes(one, path, path->steps - 1, &cache) / bandwidth;
}

/* What the busiest thread spends on its first tiles as such: taking them, packing their inputs, and
 * adding up the outputs of a split reduction. */
static float task_operations(const sq_case *one, const sq_tiling *tiling, const sq_path *path,
                             const sharing *s) {
    const sq_constants *c = &one->space->constants;
    float block[SEQTUNE_MAX_LOOPS], copied = 0, rounds = 1;
    sq_mean_block(path, 1, block);
    for (int loop = 0; loop < path->loops; loop++)
        rounds *= sq_reduces(one, loop) ? path->blocks[1][loop] : 1;
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count;
         array++) {
        float rows, row = sq_row_of(array, block, &rows);
        if (array->written && tiling->splits > 1) copied += 2 * rows * row / rounds;
        if (is_packed(one, tiling, array))
            copied +=
                rows * row * (array->loops >> one->vector_loop & 1 ? 1 : c->broadcast_packing);
    }
    float vectors = copied / (float)sq_vector_width(one->space);
    return path->count[1] * vectors * c->packing_operations +
           ceilf(s->tasks / s->active) *
               (c->task_overhead + (s->active > 1 ? c->queue_overhead : 0));
}

sq_estimate sq_cpu_tiling(const sq_case *one, const sq_tiling *tiling) {
    const sq_constants *c = &one->space->constants;
    sq_cpu p = sq_cpu_of(one->space);
    float threads = tiling->threads ? (float)tiling->threads : p.cores * p.threads_per_core;
    sq_inner_loops inner;
    sq_inner_loops_cost(&inner, one, tiling);
    const sq_path *path = &inner.path;
    sharing s = share_out(&inner.path, one, tiling, threads);

    float operations = inner.operations * s.part + task_operations(one, tiling, path, &s);
    float on_core = ceilf(s.active / p.cores), together = sq_least(on_core, p.threads_per_core);
    float work = sq_core_seconds(one->space, operations, together) * on_core / together;
    float seconds = work;
    for (int index = 0; index < SQ_CPU_CACHES; index++)
        seconds = sq_cache_overlap(c, seconds, fill_seconds(one, tiling, path, &p, &s, index));
    float filled = 1 / (s.part * sq_least(threads, p.cores));
    seqtune_limit limit = work < 0.6f * seconds ? SEQTUNE_BANDWIDTH : SEQTUNE_ARITHMETIC;
    /* Threads do not keep pace, and the others can take over only whole tasks. */
    if (s.active > 1) seconds *= 1 + c->straggling / ceilf(s.tasks / s.active);
    /* A pool whose size the code sets wakes all its threads; any other, only those it needs. */
    float start = sq_fork_seconds(c, tiling->threads ? threads : s.active);
    if (filled < 0.7f || start > seconds) limit = SEQTUNE_WAVES;
    return (sq_estimate){c->call_seconds + start + seconds, limit};
}
