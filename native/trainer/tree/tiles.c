/* Estimates rows of tilings, on a GPU or a CPU. */
#include <stdlib.h>

#include "estimate/gpu.h"
#include "estimate/tiling.h"
#include "space.h"
#include "tree_tiles_api.h"

#define CONSTANT_COUNT (sizeof(sq_constants) / sizeof(float))

static void read_row(const sq_tiles *tiles, size_t row, int loops, sq_tiled *tiled) {
    const int64_t *blocks = tiles->blocks + row * tiles->depth * (size_t)loops;
    tiled->depth = (int)tiles->depth;
    for (int tile = 0; tile < tiled->depth; tile++)
        for (int loop = 0; loop < loops; loop++) tiled->blocks[tile][loop] = *blocks++;
    tiled->keys[SQ_THREADS] = tiles->threads[row];
    tiled->keys[SQ_BUFFERS] = tiles->buffers[row];
    tiled->keys[SQ_MATRIX_UNITS] = tiles->matrix_units[row];
    tiled->keys[SQ_INTERLEAVED] = tiles->interleaved[row];
    tiled->keys[SQ_SPLITS] = tiles->splits[row];
    tiled->keys[SQ_UNROLLED] = tiles->unrolled[row] != 0;
    tiled->keys[SQ_SHARED_BYTES] = tiles->shared_bytes[row];
    tiled->states_shared_bytes = tiles->shared_bytes[row] >= 0;
    tiled->transposed = (unsigned)tiles->transposed[row];
    tiled->element_bytes = sq_max(tiles->element_bytes[row], 1);
}

seqtune_status sq_tiles_cost(const sq_space *shared, const sq_tiles *tiles, const double *factors,
                             size_t trials, double *seconds, uint8_t *limits,
                             seqtune_error *error) {
    sq_space *spaces = malloc(trials * sizeof *spaces);
    if (!spaces) return sq_no_memory(error);
    for (size_t at = 0; at < trials; at++) {
        spaces[at] = *shared;
        sq_space_scale(&spaces[at], factors + at * CONSTANT_COUNT);
        sq_space_ignore_capacities(&spaces[at]);
    }
    size_t width = (size_t)shared->rules.kernel->size_count;
    bool has_case = false;
    sq_nest one;
    sq_tiled tiled;
    for (size_t row = 0; row < tiles->count; row++) {
        const int64_t *sizes = tiles->sizes + row * width;
        read_row(tiles, row, shared->rules.loops, &tiled);
        for (size_t at = 0; at < trials; at++) spaces[at].rules.element_bytes = tiled.element_bytes;
        if (!row || memcmp(sizes, sizes - width, width * sizeof *sizes))
            has_case = sq_tiling_nest_init(&one, spaces, sizes);
        for (size_t at = 0; at < trials; at++) {
            sq_estimate estimate = {SQ_NEVER, SEQTUNE_BANDWIDTH};
            one.space = &spaces[at];
            if (has_case) estimate = sq_tiled_estimate(&one, &tiled);
            seconds[at * tiles->count + row] = estimate.seconds;
            limits[row] = (uint8_t)estimate.limit;
        }
    }
    free(spaces);
    return SEQTUNE_OK;
}

void sq_mapping_registers(const sq_space *space, const int64_t *sizes, const int64_t *mapping,
                          float *registers, bool *spills) {
    sq_nest one;
    seqtune_decision decision;
    if (!sq_has_multiprocessors(space) || !sq_nest_init(&one, space, sizes)) return;
    sq_mapping_read(&one.problem, mapping, &decision);
    sq_path path;
    sq_path_trace(&path, &one, &decision);
    sq_launch_time time = sq_gpu_tree_launch(&one, &path, &decision);
    *registers = time.registers, *spills = time.spills;
}

void sq_counts_cost(const seqtune_counts *counts, size_t count, const seqtune_machine *machine,
                    const double *factors, size_t trials, double *seconds) {
    for (size_t trial = 0; trial < trials; trial++) {
        sq_constants constants = sq_constants_times(factors + trial * CONSTANT_COUNT);
        sq_gpu gpu;
        sq_gpu_init(&gpu, sq_machine_levels(machine), &constants);
        for (size_t at = 0; at < count; at++)
            *seconds++ = sq_gpu_time(&counts[at], &gpu, &constants).seconds;
    }
}
