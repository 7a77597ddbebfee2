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
static float memory_bytes(const sq_case *one, const sq_path *path, const sq_array_model *array,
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
static float run_factor(const sq_case *one, const sq_path *path, const sq_array_model *array) {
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

/* How far apart, in a cache's sets, the rows of an array are: a way's bytes at most. */
static float set_pitch(const sq_case *one, const sq_array_model *array, float way_bytes) {
    int64_t pitch = (int64_t)sq_least(array->row * (float)one->space->rules.element_bytes, 0x1p62f);
    return sq_least((float)(pitch & -pitch), way_bytes);
}

/* A cache keeps what fits of a working set. Each loop of the whole nest, from the innermost out,
 * saves its repeated loads in so far as one of its iterations fits; and the next run saves the
 * rest if everything does. */
float sq_missed_bytes(const sq_case *one, const sq_path *path, int step, const sq_cache *cache) {
    const sq_constants *c = &one->space->constants;
    float element = (float)one->space->rules.element_bytes, room = c->usable_cache * cache->bytes;
    float set[SEQTUNE_MAX_LOOPS], repeats = path->count[step + 1], total = 0, kept = 1;
    float pitches[SQ_MAX_ARRAYS] = {0};
    for (int at = 0; cache->way_bytes > 0 && at < one->array_count; at++)
        pitches[at] = set_pitch(one, &one->arrays[at], cache->way_bytes);
    sq_mean_block(path, step + 1, set);
    for (int level = step, loop = path->loops;;) {
        float held = 0, moved = 0, rounds = 1;
        for (int at = 0; at < one->array_count; at++) {
            float rows, row = sq_row_of(&one->arrays[at], set, &rows);
            float bytes = row * element + (row < one->arrays[at].row ? cache->line_bytes : 0);
            held += sq_most(rows * bytes, (rows - 1) * pitches[at]);
            moved += rows * bytes * cache->weights[at];
        }
        float fullness = held / room * held / room, stays = 1 / (1 + fullness * fullness);
        if (stays < 0.01f) return total + kept * repeats * moved;
        total += sq_most(kept - stays, 0) * repeats * moved;
        kept = sq_least(kept, stays);
        while (rounds == 1) {
            if (--loop < 0) loop = path->loops - 1, level--;
            if (level < cache->outermost) return total + !cache->is_kept * kept * repeats * moved;
            rounds = path->blocks[level + 1][loop] / path->blocks[level][loop];
        }
        set[loop] *= rounds, repeats /= rounds;
    }
}

float sq_traffic_bytes(const sq_case *one, const sq_path *path, const seqtune_decision *decision,
                       int step) {
    const seqtune_level *level = &one->space->actual.at[step];
    bool is_cache = sq_is_cached(one->space, step);
    sq_cache cache = {sq_cache_capacity(level[1].kind, level[1].bytes),
                      .line_bytes = one->space->constants.line_bytes, .outermost = step};
    float total = 0;
    for (int at = 0; at < one->array_count; at++) {
        const sq_array_model *array = &one->arrays[at];
        float weight = copies(level, array, &decision->steps[step], path->loops);
        if (!is_cache) total += weight * memory_bytes(one, path, array, step);
        if (array->written) weight *= 1 + one->space->constants.write_cost;
        if (is_cache && level->kind == SEQTUNE_MEMORY) weight *= run_factor(one, path, array);
        cache.weights[at] = weight;
    }
    if (!is_cache) return total;
    /* What a level above copies is fetched afresh. */
    while (cache.outermost && sq_is_cached(one->space, cache.outermost - 1)) cache.outermost--;
    cache.is_kept = cache.outermost == 0;
    return sq_missed_bytes(one, path, step, &cache);
}
