/* What a tiling, or a tree mapping, launches on a GPU. */
#include <math.h>

#include "estimate/gpu.h"
#include "estimate/gpu_group.h"

#define USUAL_THREADS 128 /* of a work-group whose code does not say */
#define STREAMED_DEPTH 32 /* elements of a reduction that the L1 holds, where it has no tile */
#define VECTOR_ELEMENTS 4

/* A reduction with no tile is streamed: by all the threads abreast, if it runs along the rows. */
static void stream(const sq_case *one, sq_launch *launch, int loop) {
    bool abreast = loop == one->vector_loop && !launch->has_thread_tile;
    float depth = abreast ? VECTOR_ELEMENTS * launch->threads : STREAMED_DEPTH * launch->ways[loop];
    launch->group[loop] = sq_least(launch->group[loop], depth);
}

/* Code for matrix units takes strides, and a tiling does not say which. They matter where a size
 * is no multiple of a vector: then this is the mean over a network's three products, which have
 * neither operand transposed, the first, or the second. */
static sq_estimate over_layouts(const sq_case *one, sq_launch *launch) {
    sq_estimate estimate = sq_launch_estimate(one, launch);
    uint64_t bytes = 0, element = (uint64_t)one->space->rules.element_bytes;
    for (int loop = 0; loop < one->loops; loop++) bytes |= (uint64_t)one->whole[loop] * element;
    if (bytes % (uint64_t)SQ_VECTOR_BYTES == 0) return estimate;
    estimate.seconds = cbrtf(estimate.seconds);
    for (launch->transposed = 1; launch->transposed <= 2; launch->transposed++)
        estimate.seconds *= cbrtf(sq_launch_estimate(one, launch).seconds);
    return estimate;
}

/* With too few threads, each takes several tiles. Spare ones share a reduction. */
static void place(const sq_case *one, float threads, sq_launch *launch) {
    for (int reductions = 0; reductions < 2; reductions++)
        for (int loop = one->loops - 1; loop >= 0; loop--) {
            if (sq_reduces(one, loop) != reductions) continue;
            float most = ceilf(launch->group[loop] / launch->thread[loop]);
            launch->ways[loop] = sq_least(reductions ? most : launch->ways[loop], threads);
            threads = floorf(threads / launch->ways[loop]);
        }
}

sq_estimate sq_gpu_tiling(const sq_case *one, const sq_tiling *tiling) {
    int loops = one->loops;
    sq_launch launch = {
        .threads = (float)tiling->threads,
        .buffers = (float)tiling->buffers,
        /* As in Triton: the block that is being multiplied has moved on to registers. */
        .held_buffers = (float)sq_max(tiling->buffers - 1, 1),
        .splits = (float)tiling->splits,
        .has_thread_tile = tiling->count > 1,
        .matrix_units = tiling->matrix_units,
        .interleaved = tiling->interleaved,
    };
    float team = tiling->matrix_units ? one->space->speeds.lanes : 1, wanted = team;
    for (int loop = 0; loop < loops; loop++) {
        launch.whole[loop] = (float)one->whole[loop];
        launch.group[loop] = (float)tiling->blocks[0][loop];
        launch.thread[loop] = (float)tiling->blocks[tiling->count - 1][loop];
        launch.ways[loop] = 1;
        if (tiling->count > 1 && !sq_reduces(one, loop))
            wanted *= launch.ways[loop] =
                ceilf(launch.group[loop] / (float)tiling->blocks[1][loop]);
    }
    if (!tiling->threads) launch.threads = tiling->count > 1 ? wanted : USUAL_THREADS;
    /* Matrix units work for whole warps. A tile that is too small for one is dealt out afresh. */
    if (tiling->matrix_units && wanted > launch.threads) launch.has_thread_tile = false;
    place(one, ceilf(launch.threads / team), &launch);
    if (launch.matrix_units) return over_layouts(one, &launch);
    for (int loop = 0; loop < loops; loop++)
        if (sq_reduces(one, loop) && launch.group[loop] == launch.whole[loop])
            stream(one, &launch, loop);
    return sq_launch_estimate(one, &launch);
}

/* Code with no tile for shared memory has a work-group for each round of its threads. */
static void untile(const sq_case *one, bool has_thread_tile, sq_launch *launch, int loop) {
    if (sq_reduces(one, loop)) {
        stream(one, launch, loop);
        return;
    }
    if (!has_thread_tile) launch->thread[loop] = 1;
    float block = launch->group[loop];
    launch->group[loop] = sq_least(block, launch->thread[loop] * launch->ways[loop]);
    launch->busiest *= ceilf(block / launch->group[loop]);
}

static sq_launch tree_launch(const sq_case *one, const sq_path *path,
                             const seqtune_decision *decision) {
    const sq_step_rules *rules = one->problem.rules->step;
    int unit = one->space->speeds.unit, device = unit ? unit - 1 : 0, last = path->steps - 1;
    sq_launch launch = {.threads = 1, .splits = 1, .busiest = 1, .buffers = 1};
    launch.has_thread_tile = unit <= last;
    launch.held_buffers = unit ? (float)decision->steps[device].pipeline : 1;
    if (!launch.has_thread_tile) launch.threads = USUAL_THREADS;
    sq_mean_block(path, device, launch.whole);
    for (int loop = 0; loop < path->loops; loop++) {
        launch.group[loop] =
            unit ? (float)decision->steps[device].tunables[loop] : launch.whole[loop];
        launch.thread[loop] = (float)decision->steps[last].tunables[loop];
        launch.ways[loop] = 1;
        for (int step = unit; step <= last; step++)
            launch.ways[loop] *= (float)decision->steps[step].ways[loop];
        launch.threads *= launch.ways[loop];
        if (sq_reduces(one, loop))
            launch.buffers = launch.held_buffers; /* with no reduction, nothing runs ahead */
        else
            launch.busiest *= path->blocks[unit][loop] / path->blocks[device][loop];
        if (rules[device].untiled) untile(one, !rules[last].untiled, &launch, loop);
    }
    return launch;
}

float sq_gpu_tree_seconds(const sq_case *one, const sq_path *path,
                          const seqtune_decision *decision) {
    sq_launch launch = tree_launch(one, path, decision);
    int unit = one->space->speeds.unit;
    return path->count[unit ? unit - 1 : 0] * sq_launch_estimate(one, &launch).seconds;
}

sq_registers sq_gpu_tree_registers(const sq_case *one, const seqtune_decision *decision) {
    sq_path path;
    sq_path_trace(&path, one, decision);
    sq_launch launch = tree_launch(one, &path, decision);
    sq_gpu gpu = sq_gpu_of(one->space);
    sq_group group = sq_group_of(one, &launch, &gpu);
    return sq_registers_of(one, &launch, &gpu, &group);
}
