/* The counts of a tiling on a CPU: a task's instructions, and what it fetches into each cache. */
#include "estimate/cpu_loops.h"

#define CACHE_WAYS 8.0f
#define QUEUED_SHARE 0.5f /* of codes, those that take tasks from a queue */

static float footprint(const sq_nest *one, const float *block) {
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
static sharing share_out(sq_path *path, const sq_nest *one, const sq_tiling *tiling,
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
        long_tasks *= sq_most(sq_floor(1 / full[loop] + 0.25f), 1);
    }
    float own = sq_ceil(s.tasks / threads), left = own, slab = s.tasks, slab_part = 1;
    s.active = sq_least(s.tasks, threads);
    for (int loop = 0; loop < path->loops; loop++) {
        slab /= ways[loop];
        float slabs = sq_floor(left / slab);
        s.part += slab_part * sq_least(slabs * full[loop], 1);
        left = sq_most(left - slabs * slab, 0), slab_part *= full[loop];
    }
    /* A queue of tasks does better, as the short ones fill the gaps. Code may have either. */
    float queued = sq_least(sq_ceil(long_tasks / threads) * slab_part, s.part);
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
static bool is_packed(const sq_nest *one, const sq_tiling *tiling, const sq_array_model *array) {
    return tiling->unrolled && sq_is_reused(one, array);
}

/* Rows whose distance a large power of two divides fall into few of a cache's sets: all into one,
 * if a way's bytes divide it. The last level hashes addresses, and a packed copy has no such rows.
 */
static void set_pitches(const sq_nest *one, const sq_tiling *tiling, int at, sq_caches *caches) {
    const sq_array_model *array = &one->arrays[at];
    int64_t apart = (int64_t)sq_least(array->row * (float)one->space->rules.element_bytes, 0x1p62f);
    float power = is_packed(one, tiling, array) ? 0 : (float)(apart & -apart);
    for (int level = 0; level < SQ_CACHE_LANES; level++)
        caches->pitches[at][level] =
            level < SQ_CPU_CACHES - 1 ? sq_least(power, caches->bytes[level] / CACHE_WAYS) : 0;
}

/* What each cache pays for a byte of an array: more if it is written, or first read in short runs,
 * and much more in a walk down a column whose rows evict one another. */
static void weigh_bytes(const sq_nest *one, const sq_tiling *tiling, int at,
                        float blocks[][SEQTUNE_MAX_LOOPS], int steps, sq_caches *caches) {
    const sq_constants *c = &one->space->constants;
    const sq_array_model *array = &one->arrays[at];
    float element = (float)one->space->rules.element_bytes, rows, factor = 1, loss = 0;
    bool packed = is_packed(one, tiling, array);
    float outer_row = sq_row_of(array, blocks[packed ? 1 : steps - 1], &rows) * element;
    float row = sq_row_of(array, blocks[packed ? 1 : steps], &rows);
    if (row < array->row)
        loss = sq_run_loss(c, rows, sq_most(row * element, SQ_CPU_LINE_BYTES),
                           sq_most(outer_row, SQ_CPU_LINE_BYTES), c->pass_streams);
    float evicted = 0;
    if (!tiling->unrolled && row == 1 && row < array->row && rows > 1) {
        float held = sq_most(rows - c->conflict_free_rows, 0) * caches->pitches[at][0];
        factor = c->column_cost, evicted = 1 - sq_staying(held / caches->bytes[0]);
    }
    float both_ways = 1 + (array->written ? c->write_cost : 0), *weights = caches->weights[at];
    weights[0] = both_ways * (factor + evicted * c->conflict_cost);
    weights[1] = both_ways * (factor + evicted * c->conflict_cost + loss * c->cache_runs);
    weights[2] = both_ways * (factor + loss);
    weights[3] = 0;
}

/* The bytes that the busiest thread fetches into each cache. `blocks` has each level's mean. */
static void count_fills(const sq_nest *one, const sq_tiling *tiling, const sq_path *path,
                        float blocks[][SEQTUNE_MAX_LOOPS], float active, float *fills) {
    const sq_cpu *cpu = &one->space->cpu;
    sq_caches caches;
    caches.line_bytes = SQ_CPU_LINE_BYTES, caches.outermost = 0, caches.is_kept = true;
    /* What several threads read is held once. */
    float shares =
        active > 1 ? footprint(one, path->extent[0]) / footprint(one, path->extent[1]) : 1;
    for (int level = 0; level < SQ_CPU_CACHES; level++)
        caches.bytes[level] = cpu->caches[level].bytes /
                              sq_most(sq_least(sq_cache_sharers(cpu, level, active), shares), 1);
    caches.bytes[SQ_CPU_CACHES] = 0;
    for (int at = 0; at < one->array_count; at++) {
        set_pitches(one, tiling, at, &caches);
        weigh_bytes(one, tiling, at, blocks, path->steps, &caches);
    }
    sq_missed_bytes(one, path, path->steps - 1, &caches, fills);
}

/* The vectors that one first tile copies: its packed inputs, and its part of a split reduction. */
static float copied_vectors(const sq_nest *one, const sq_tiling *tiling, const sq_path *path,
                            const float *block) {
    float copied = 0, rounds = 1;
    if (!tiling->unrolled && tiling->splits == 1) return 0;
    for (int loop = 0; loop < path->loops; loop++)
        rounds *= sq_reduces(one, loop) ? path->blocks[1][loop] : 1;
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count;
         array++) {
        float rows, row = sq_row_of(array, block, &rows);
        if (array->written && tiling->splits > 1) copied += 2 * rows * row / rounds;
        bool is_broadcast = !(array->loops >> one->vector_loop & 1);
        if (is_packed(one, tiling, array))
            copied += rows * row * (is_broadcast ? one->space->constants.broadcast_packing : 1);
    }
    return copied / (float)sq_vector_width(one->space);
}

static void count(const sq_nest *one, const sq_tiling *tiling, seqtune_counts *counts) {
    const sq_cpu *cpu = &one->space->cpu;
    float threads = tiling->threads ? (float)tiling->threads : cpu->cores * cpu->threads_per_core;
    sq_inner_loops inner;
    sq_inner_loops_count(&inner, one, tiling);
    sq_path *path = &inner.path;
    float passes = path->count[path->steps], first_tiles = path->count[1];
    float blocks[SQ_TILING_DEPTH + 2][SEQTUNE_MAX_LOOPS], fills[SQ_CACHE_LANES];
    for (int level = 1; level <= path->steps; level++) sq_mean_block(path, level, blocks[level]);
    sharing s = share_out(path, one, tiling, threads);
    count_fills(one, tiling, path, blocks, s.active, fills);
    float copied = first_tiles * copied_vectors(one, tiling, path, blocks[1]);

    float per_task = passes / s.tasks;
    counts->groups = s.tasks, counts->threads = (float)tiling->threads;
    counts->busiest = s.part * s.tasks;
    counts->arithmetic = per_task * inner.pass.arithmetic;
    counts->stalls = per_task * inner.pass.stalls;
    counts->loads = per_task * inner.pass.loads;
    counts->index =
        per_task * inner.pass.index + copied / s.tasks * one->space->constants.packing_operations;
    counts->load_bytes = fills[0] / counts->busiest;
    counts->cache_bytes = fills[1] / counts->busiest;
    counts->memory_bytes = fills[2] / s.part;
}

sq_estimate sq_cpu_tiling(const sq_nest *one, const sq_tiling *tiling) {
    seqtune_counts counts = SEQTUNE_COUNTS_INIT;
    count(one, tiling, &counts);
    return sq_cpu_estimate(&counts, &one->space->cpu, &one->space->constants);
}
