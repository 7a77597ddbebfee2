/* The bytes that cross each link of the tree. */
#include <math.h>

#include "estimate/cpu.h"

#define BURST_BYTES 64 /* lost on each row that is copied between memories */

/* Children that want the same block share one transfer, in part, through a hardware cache beside
 * their parent, or a warp's broadcast. */
static float copies(const seqtune_level *level, const sq_array_model *array,
                    const seqtune_step *own, int loops) {
    float distinct = 1, same = 1;
    for (int loop = 0; loop < loops; loop++)
        *(array->loops >> loop & 1 ? &distinct : &same) *= (float)own->ways[loop];
    if (level->kind == SEQTUNE_MULTIPROCESSOR) return distinct * sq_most(same / 4, 1);
    return distinct * (level->cache_bytes > 0 ? sqrtf(same) : same);
}

/* A memory keeps an array's block for as long as the loops that run do not change it. */
static float memory_bytes(const sq_nest *one, const sq_path *path, const sq_array_model *array,
                          int step) {
    float block[SEQTUNE_MAX_LOOPS], loads = path->count[step + 1], rows;
    for (int loop = path->loops - 1; loop >= 0; loop--) {
        float rounds = path->blocks[step + 1][loop] / path->blocks[step][loop];
        if (!(array->loops >> loop & 1))
            loads /= rounds;
        else if (rounds > 1)
            break;
    }
    sq_mean_block(path, step + 1, block);
    float row = sq_row_of(array, block, &rows);
    float bytes = rows * row * (float)one->space->rules.element_bytes;
    if (one->space->actual.at[step].kind != SEQTUNE_MULTIPROCESSOR)
        bytes += BURST_BYTES * (row < array->row ? rows : 1);
    return loads * bytes * (float)(array->read + array->written);
}

/* How much longer main memory takes over an array for the short runs in which leaves read it. */
static float run_factor(const sq_nest *one, const sq_path *path, const sq_array_model *array) {
    const sq_constants *c = &one->space->constants;
    float block[SEQTUNE_MAX_LOOPS], rows, outer_rows;
    sq_mean_block(path, path->steps - 1, block);
    float outer_row = sq_row_of(array, block, &outer_rows);
    sq_mean_block(path, path->steps, block);
    float row = sq_row_of(array, block, &rows);
    if (row >= array->row) return 1;
    float element = (float)one->space->rules.element_bytes;
    return 1 + sq_run_loss(c, rows, row * element, outer_row * element, c->streams);
}

/* A cache keeps what fits of a working set. Each loop of the whole nest, from the innermost out,
 * saves its repeated loads in so far as one of its iterations fits; and the next run saves the
 * rest if everything does. */
void sq_missed_bytes(const sq_nest *one, const sq_path *path, int step, const sq_caches *caches,
                     float missed[SQ_CACHE_LANES]) {
    float element = (float)one->space->rules.element_bytes, set[SEQTUNE_MAX_LOOPS];
    float free_rows = one->space->constants.conflict_free_rows;
    float repeats = path->count[step + 1], moved[SQ_CACHE_LANES], kept[SQ_CACHE_LANES];
    float per_byte[SQ_CACHE_LANES], total[SQ_CACHE_LANES] = {0};
    for (int lane = 0; lane < SQ_CACHE_LANES; lane++) {
        per_byte[lane] = 1 / sq_most(one->space->constants.usable_cache * caches->bytes[lane], 1);
        kept[lane] = 1;
    }
    sq_mean_block(path, step + 1, set);
    for (int level = step, loop = path->loops;;) {
        float held[SQ_CACHE_LANES] = {0}, rounds = 1;
        memset(moved, 0, sizeof moved);
        for (int at = 0; at < one->array_count; at++) {
            float rows, row = sq_row_of(&one->arrays[at], set, &rows);
            float bytes =
                rows * (row * element + (row < one->arrays[at].row ? caches->line_bytes : 0));
            for (int lane = 0; lane < SQ_CACHE_LANES; lane++) {
                held[lane] += sq_most(bytes, (rows - free_rows) * caches->pitches[at][lane]);
                moved[lane] += bytes * caches->weights[at][lane];
            }
        }
        for (int lane = 0; lane < SQ_CACHE_LANES; lane++) {
            float stays = sq_least(sq_staying(held[lane] * per_byte[lane]), kept[lane]);
            total[lane] += (kept[lane] - stays) * repeats * moved[lane];
            kept[lane] = stays;
        }
        if (kept[0] + kept[1] + kept[2] + kept[3] == 0) break;
        while (rounds == 1) {
            if (--loop < 0) loop = path->loops - 1, level--;
            if (level < caches->outermost) break;
            if (path->blocks[level + 1][loop] != path->blocks[level][loop])
                rounds = path->blocks[level + 1][loop] / path->blocks[level][loop];
        }
        if (level < caches->outermost) break;
        set[loop] *= rounds, repeats /= rounds;
    }
    for (int lane = 0; lane < SQ_CACHE_LANES; lane++)
        missed[lane] = total[lane] + (caches->is_kept ? 0 : kept[lane] * repeats * moved[lane]);
}

float sq_traffic_bytes(const sq_nest *one, const sq_path *path, const seqtune_decision *decision,
                       int step) {
    const seqtune_level *level = &one->space->actual.at[step];
    bool is_cache = sq_is_cached(one->space, step);
    sq_caches cache = {{sq_cache_capacity(level[1].kind, level[1].bytes)},
                       .line_bytes = one->space->constants.line_bytes,
                       .outermost = step};
    float total = 0, missed[SQ_CACHE_LANES];
    for (int at = 0; at < one->array_count; at++) {
        const sq_array_model *array = &one->arrays[at];
        float weight = copies(level, array, &decision->steps[step], path->loops);
        if (!is_cache) total += weight * memory_bytes(one, path, array, step);
        if (array->written) weight *= 1 + one->space->constants.write_cost;
        if (is_cache && level->kind == SEQTUNE_MEMORY) weight *= run_factor(one, path, array);
        cache.weights[at][0] = weight;
    }
    if (!is_cache) return total;
    /* What a level above copies is fetched afresh. */
    while (cache.outermost && sq_is_cached(one->space, cache.outermost - 1)) cache.outermost--;
    cache.is_kept = cache.outermost == 0;
    sq_missed_bytes(one, path, step, &cache, missed);
    return missed[0];
}
