/* How well a leaf's blocks use a core's vector units. */
#include <math.h>

#include "estimate/cpu.h"

#define TILE_ROWS 6
#define TILE_VECTORS 4

static float multiply_adds(const sq_nest *one, const sq_path *path) {
    float count = one->flops_per_point / 2;
    for (int loop = 0; loop < path->loops; loop++) count *= path->extent[path->steps][loop];
    return count;
}

/* Leaves at work under one core. */
static float sharers(const sq_nest *one, const sq_path *path) {
    float count = 1;
    for (int step = one->space->speeds.unit; step < path->steps; step++) count *= path->ways[step];
    return count;
}

/* The register tile in a leaf's block. Returns the number of independent sums in it. */
static float choose_tile(const sq_nest *one, const sq_path *path, float *tile) {
    const sq_loop *loops = one->problem.rules->kernel->loops;
    int along = one->vector_loop;
    float vectors = sq_least(path->vectors / path->blocks[path->steps][along], TILE_VECTORS);
    float rows = 1;
    sq_mean_block(path, path->steps, tile);
    if (!loops[along].reduction)
        tile[along] = sq_least(tile[along], vectors * (float)sq_vector_width(one->space));
    for (int loop = path->loops - 1; loop >= 0; loop--)
        if (loop != along && !loops[loop].reduction)
            rows *= tile[loop] = sq_least(tile[loop], TILE_ROWS / rows);
    return rows * vectors;
}

/* Whether sums stay in registers over several operations. If not, the leaf only streams. */
static bool accumulates(const sq_nest *one) {
    const sq_kernel *kernel = one->problem.rules->kernel;
    for (int loop = 0; loop < kernel->loop_count; loop++)
        if (kernel->loops[loop].reduction) return true;
    return one->flops_per_point > 2;
}

float sq_leaf_seconds(const sq_nest *one, const sq_path *path) {
    const sq_space *space = one->space;
    const sq_constants *c = &space->constants;
    const float *extent = path->extent[path->steps];
    float tile[SEQTUNE_MAX_LOOPS], sums = choose_tile(one, path, tile), tiles = 1, moves = 0;
    float per_element = path->vectors / extent[one->vector_loop];
    for (int loop = 0; loop < path->loops; loop++) tiles *= extent[loop] / tile[loop];
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count;
         array++) {
        float rows, row = sq_row_of(array, tile, &rows);
        if (array->loops >> one->vector_loop & 1) row *= per_element;
        moves += rows * row * (float)(array->read + array->written);
    }
    seqtune_counts leaf = {.arithmetic = multiply_adds(one, path) * per_element,
                           .index = path->count[path->steps] * c->leaf_overhead,
                           .loads =
                               moves * tiles * (path->is_misaligned ? 1 + c->misalignment : 1)};
    if (accumulates(one)) {
        leaf.stalls = leaf.arithmetic * sq_most(c->chains / sums - 1, 0);
        leaf.index += tiles * c->tile_overhead;
    }
    if (!sq_is_cached(space, path->steps - 1)) leaf.loads *= c->uncached_load_cost;
    return sq_core_seconds(&leaf, &space->cpu, c, sharers(one, path));
}
