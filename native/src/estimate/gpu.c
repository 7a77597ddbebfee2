/* What a tiling, or a tree mapping, launches on a GPU. */
#include "estimate/gpu.h"

#include "estimate/gpu_counts.h"
#include "space/tiling.h"

#define STREAMED_DEPTH 32 /* elements of a reduction that the L1 holds, where it has no tile */
#define VECTOR_ELEMENTS 4
#define SECOND_BUFFER 0.004f /* the part of the time that switching to a buffer of no use takes */
/* Of stencil codes, those taken to interleave. It is enough to settle near ties. */
#define INTERLEAVED_SHARE 0.3f
#define SPLIT_LAUNCHES                                                                             \
    0.5f /* more: a split reduction's output is zeroed first, or summed after                      \
          */

/* A reduction with no tile is streamed: by all the threads abreast, if it runs along the rows. */
static void stream(const sq_nest *one, sq_launch *launch, int loop) {
    bool abreast = loop == one->vector_loop && !launch->has_thread_tile;
    float depth = abreast ? VECTOR_ELEMENTS * launch->threads : STREAMED_DEPTH * launch->ways[loop];
    launch->group[loop] = sq_least(launch->group[loop], depth);
}

/* With too few threads, each takes several tiles. Spare ones share a reduction. */
static void place(const sq_nest *one, sq_launch *launch) {
    float threads = launch->threads;
    for (int reductions = 0; reductions < 2; reductions++)
        for (int loop = one->loops - 1; loop >= 0; loop--) {
            if (sq_reduces(one, loop) != reductions) continue;
            float most = sq_ceil(launch->group[loop] / launch->thread[loop]);
            launch->ways[loop] = sq_least(reductions ? most : launch->ways[loop], threads);
            threads = sq_floor(threads / launch->ways[loop]);
        }
}

static void tiling_launch(const sq_nest *one, const sq_tiling *tiling, sq_launch *launch) {
    const sq_gpu *gpu = &one->space->gpu;
    float element = (float)one->space->rules.element_bytes;
    launch->threads = (float)tiling->threads, launch->splits = (float)tiling->splits;
    launch->stages = (float)tiling->buffers;
    if (tiling->matrix_units && gpu->architecture->pipeline == SQ_NO_PIPELINE) launch->stages = 1;
    launch->transposed = tiling->transposed, launch->interleaved = tiling->interleaved;
    launch->is_exact = tiling->is_exact;
    launch->matrix_units =
        tiling->matrix_units && sq_matrix_rate(gpu->architecture, element, tiling->is_exact) > 0;
    launch->has_shared_memory = tiling->shared_bytes != 0;
    float wanted = tiling->matrix_units ? gpu->lanes : 1;
    for (int loop = 0; loop < one->loops; loop++) {
        launch->whole[loop] = (float)one->whole[loop];
        launch->group[loop] = (float)tiling->blocks[0][loop];
        launch->thread[loop] = (float)tiling->blocks[tiling->count - 1][loop];
        launch->ways[loop] = 1;
        if (tiling->count > 1 && !sq_reduces(one, loop))
            wanted *= launch->ways[loop] =
                sq_ceil(launch->group[loop] / (float)tiling->blocks[1][loop]);
    }
    if (!tiling->threads) launch->threads = tiling->count > 1 ? wanted : SQ_USUAL_THREADS;
    /* Matrix units work for whole warps. A tile that is too small for one is dealt out afresh. */
    launch->has_thread_tile = tiling->count > 1 && (launch->matrix_units ? wanted <= launch->threads
                                                                         : !tiling->matrix_units);
    if (launch->matrix_units) return;
    place(one, launch);
    for (int loop = 0; loop < one->loops; loop++)
        if (sq_reduces(one, loop) && launch->group[loop] == launch->whole[loop])
            stream(one, launch, loop);
}

sq_estimate sq_gpu_tiling(const sq_nest *one, const sq_tiling *tiling) {
    const sq_space *space = one->space;
    sq_launch launch;
    seqtune_counts counts;
    seqtune_product products[SQ_NEST_PRODUCTS];
    tiling_launch(one, tiling, &launch);
    sq_launch_count(one, &launch, &counts, products);
    if (tiling->shared_bytes > 0) counts.compiled_shared_bytes = (float)tiling->shared_bytes;
    sq_launch_time time = sq_gpu_time(&counts, &space->gpu, &space->constants);
    if (tiling->splits > 1) time.seconds += SPLIT_LAUNCHES * space->constants.launch_seconds;
    return (sq_estimate){(float)time.seconds, time.limit};
}

/* Code with no tile for shared memory has a work-group for each round of its threads. Returns how
 * many it has for each of the mapping's blocks. */
static float untile(const sq_nest *one, bool has_thread_tile, sq_launch *launch, int loop) {
    if (sq_reduces(one, loop)) {
        stream(one, launch, loop);
        return 1;
    }
    if (!has_thread_tile) launch->thread[loop] = 1;
    float block = launch->group[loop];
    launch->group[loop] = sq_least(block, launch->thread[loop] * launch->ways[loop]);
    return sq_ceil(block / launch->group[loop]);
}

static sq_launch_time mapping_time(const sq_nest *one, const sq_launch *launch, float busiest,
                                   float buffers) {
    seqtune_counts counts;
    sq_launch_count(one, launch, &counts, NULL);
    counts.busiest = busiest;
    /* Sequoia's code holds every buffer, whether or not it can use it. */
    counts.compiled_shared_bytes = buffers * (counts.buffer_bytes + counts.shared_bytes);
    return sq_gpu_time(&counts, &one->space->gpu, &one->space->constants);
}

/* Whether neighbouring points read overlapping parts of some array. */
static bool has_windows(const sq_nest *one) {
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count; array++)
        for (const sq_line *axis = array->axes; axis < array->axes + array->rank; axis++)
            if (axis->slopes[0] > 0 && sq_window_of(axis) > 1) return true;
    return false;
}

sq_launch_time sq_gpu_tree_launch(const sq_nest *one, const sq_path *path,
                                  const seqtune_decision *decision) {
    const sq_step_rules *rules = one->problem.rules->step;
    int unit = one->space->speeds.unit, device = unit ? unit - 1 : 0, last = path->steps - 1;
    sq_launch launch = {.threads = 1, .splits = 1, .stages = 1, .has_shared_memory = true};
    launch.has_thread_tile = unit <= last;
    float busiest = 1, buffers = unit ? (float)decision->steps[device].pipeline : 1;
    if (one->reductions) launch.stages = buffers; /* with no reduction, nothing runs ahead */
    if (!launch.has_thread_tile) launch.threads = SQ_USUAL_THREADS;
    sq_mean_block(path, device, launch.whole);
    for (int loop = 0; loop < path->loops; loop++) {
        launch.group[loop] =
            unit ? (float)decision->steps[device].tunables[loop] : launch.whole[loop];
        launch.thread[loop] = (float)decision->steps[last].tunables[loop];
        launch.ways[loop] = 1;
        for (int step = unit; step <= last; step++)
            launch.ways[loop] *= (float)decision->steps[step].ways[loop];
        launch.threads *= launch.ways[loop];
        if (!sq_reduces(one, loop))
            busiest *= path->blocks[unit][loop] / path->blocks[device][loop];
        if (rules[device].untiled) busiest *= untile(one, !rules[last].untiled, &launch, loop);
    }
    sq_launch_time time = mapping_time(one, &launch, busiest, buffers);
    if (buffers > launch.stages) time.seconds *= 1 + SECOND_BUFFER;
    if (!has_windows(one)) return time;
    /* A mapping does not say whether a thread's outputs lie side by side, and a stencil's time
     * depends on it. Of mappings that are as fast if they do, this prefers those that stay fast. */
    launch.interleaved = true;
    double ratio = mapping_time(one, &launch, busiest, buffers).seconds / time.seconds;
    time.seconds *= sq_exp2(INTERLEAVED_SHARE * sq_log2(sq_clamp((float)ratio, 1, 0x1p20f)));
    return time;
}
