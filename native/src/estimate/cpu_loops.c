#include "estimate/cpu_loops.h"

#include <limits.h>

#define COMPILER_SUMS 4.0f /* vectors of partial sums, that a compiler gives a plain reduction */
#define TLB_PAGES 64.0f    /* in the first level of address translation */

static bool moves_along(const sq_line *axis, int loop) {
    return (axis->slopes[0] > 0 && axis->loops[0] == loop) ||
           (axis->slopes[1] > 0 && axis->loops[1] == loop);
}

/* Whether a loop steps from row to row of an array. */
static bool strides(const sq_array_model *array, int loop) {
    return array->loops >> loop & 1 && !moves_along(&array->axes[array->rank - 1], loop);
}

/* The loop that a programmer puts innermost: the one that strides through the fewest arrays. Where
 * that leaves a choice, as in a transposition, it is one that an inner tile does not cut down to 1,
 * and then the one whose size is listed last. */
static int contiguous_loop(const sq_nest *one, const sq_tiling *tiling) {
    const sq_loop *loops = one->problem.rules->kernel->loops;
    int best = 0, fewest = INT_MAX;
    for (int loop = 0; loop < one->loops; loop++) {
        int count = tiling->count > 1 && tiling->blocks[tiling->count - 1][loop] == 1;
        for (int at = 0; at < one->array_count; at++) count += 2 * strides(&one->arrays[at], loop);
        count = count * SEQTUNE_MAX_SIZES - loops[one->order[loop]].size;
        if (count < fewest) fewest = count, best = loop;
    }
    return best;
}

/* Elements in one of the code's vectors. */
static float vector_width(const sq_space *space) {
    return sq_most((float)sq_vector_width(space) * space->constants.vector_use, 1);
}

/* AVX has 16. AVX-512 has 32, and so has NEON, which most CPUs with 4 lanes now are. */
static float vector_registers(const sq_space *space) { return space->speeds.lanes == 8 ? 16 : 32; }

/* The loads and stores of a pass over `block`, which takes `vectors` steps along the loop `along`.
 * Rows under a stencil's window are loaded once, but each shift along a row is another load. */
static float pass_moves(const sq_nest *one, const float *block, int along, float vectors,
                        float gather) {
    const sq_constants *c = &one->space->constants;
    float one_step[SEQTUNE_MAX_LOOPS], moves = 0;
    float straddling = sq_least(one->space->speeds.lanes * 4 / SQ_CPU_LINE_BYTES, 1);
    memcpy(one_step, block, sizeof one_step);
    one_step[along] = 1;
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count;
         array++) {
        float rows, row = sq_row_of(array, one_step, &rows), count = rows * row;
        if (array->loops >> along & 1)
            count *= vectors * (strides(array, along) ? gather
                                : row > 1             ? 1 + straddling * c->straddle_cost
                                                      : 1);
        if (array->loops) moves += count * ((float)array->read + (float)array->written);
    }
    return moves;
}

/* Each needs an address of its own. */
static float unpacked_rows(const sq_nest *one, const float *block) {
    float total = 0, rows;
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count; array++)
        if (array->loops && !sq_is_reused(one, array))
            sq_row_of(array, block, &rows), total += rows;
    return total;
}

/* A register tile computes its edge in full. Operands are packed for the output's rows. */
static sq_pass register_pass(const sq_nest *one, const float *block, int along) {
    const sq_constants *c = &one->space->constants;
    float width = vector_width(one->space), vectors = sq_ceil(block[along] / width);
    float sums = 1, longest = 1, steps = one->flops_per_point / 2;
    for (int loop = 0; loop < one->loops; loop++) {
        float count = loop == along ? vectors : block[loop];
        *(sq_reduces(one, loop) ? &steps : &sums) *= count;
        if (!sq_reduces(one, loop)) longest = sq_most(longest, count);
    }
    /* Beside the sums, the operands of the shorter side stay in registers, and one of the longer.
     */
    float spilled = sq_most(sums + sums / longest + 1 - vector_registers(one->space), 0);
    float gather = along == one->vector_loop ? 1 : width * c->gather_cost;
    float moves = pass_moves(one, block, along, vectors, gather);
    if (vectors > 1 && vectors * width != block[along] && !sq_reduces(one, along))
        moves *= 1 + c->misalignment;
    /* A short pass overlaps the next, whose sums are independent of its own. */
    float in_flight = sums + c->reorder_window / steps;
    float spills = steps * sq_least(c->spill_operations * spilled, c->stored_sum_operations * sums);
    float lane_sums = sq_reduces(one, along) ? sums * c->lane_sum_overhead : 0;
    return (sq_pass){
        sums * steps, sums * steps * sq_most((c->chains + c->spare_chains) / in_flight - 1, 0),
        moves, spills + c->pass_overhead + lane_sums + c->row_overhead * unpacked_rows(one, block)};
}

static float operations(const sq_nest *one, sq_pass pass) {
    return pass.index + sq_side_by_side(pass.arithmetic + pass.stalls,
                                        pass.loads * one->space->constants.load_cost);
}

/* A compiler vectorises the innermost loop, and runs what is left of it element by element. */
static sq_pass plain_pass(const sq_nest *one, const float *block, int along, float run) {
    const sq_constants *c = &one->space->constants;
    float width = vector_width(one->space), whole = (float)one->whole[along];
    float runs = sq_floor(whole / run), last = whole - runs * run;
    float left =
        (runs * (run - width * sq_floor(run / width)) + last - width * sq_floor(last / width)) /
        whole * block[along];
    float vectors = (block[along] - left) / width, steps = vectors + c->remainder_cost * left;
    float untranslated = block[along] / (block[along] + TLB_PAGES); /* each row is another page */
    float gather = block[along] * (c->strided_cost + c->translation_cost * untranslated) / steps;
    sq_pass pass = {.arithmetic = c->plain_loop_cost * steps * one->flops_per_point / 2,
                    .loads = c->plain_loop_cost * pass_moves(one, block, along, steps, gather),
                    .index = c->pass_overhead};
    if (sq_reduces(one, along)) {
        pass.stalls =
            sq_most(c->plain_loop_cost * steps * c->chains / COMPILER_SUMS - pass.arithmetic, 0);
        pass.index += c->lane_sum_overhead;
    }
    return pass;
}

/* The tiles as the steps of a mapping for one thread. */
static void trace(sq_path *path, const sq_nest *one, const sq_tiling *tiling, int along) {
    seqtune_decision nest;
    /* A register tile's extent along a reduction is only how far that loop is unrolled. */
    bool ends_with_pass = tiling->unrolled && tiling->count > 1;
    nest.step_count = tiling->count + !ends_with_pass;
    nest.tunable_count = one->loops;
    for (int step = 0; step < nest.step_count; step++)
        for (int loop = 0; loop < nest.tunable_count; loop++) {
            int64_t block = tiling->blocks[sq_min(step, tiling->count - 1)][loop];
            int64_t parent = sq_parent_block(one, &nest, step)[loop];
            if (step == nest.step_count - 1 && tiling->unrolled && sq_reduces(one, loop))
                block = parent;
            if (step == nest.step_count - 1 && !tiling->unrolled && loop != along) block = 1;
            nest.steps[step].tunables[loop] = sq_min(block, parent);
            nest.steps[step].ways[loop] = 1;
        }
    sq_path_trace(path, one, &nest);
}

void sq_inner_loops_count(sq_inner_loops *inner, const sq_nest *one, const sq_tiling *tiling) {
    const int64_t *last = tiling->blocks[tiling->count - 1];
    int along = tiling->unrolled ? one->vector_loop : contiguous_loop(one, tiling);
    float block[SEQTUNE_MAX_LOOPS] = {0};
    trace(&inner->path, one, tiling, along);
    sq_mean_block(&inner->path, inner->path.steps, block);
    if (tiling->unrolled) {
        for (int loop = 0; loop < inner->path.loops; loop++)
            if (!sq_reduces(one, loop)) block[loop] = (float)last[loop];
        /* Vectors run along the rows of the output, or along a reduction if that is faster. */
        inner->pass = register_pass(one, block, along);
        for (int loop = 0; loop < inner->path.loops; loop++) {
            if (!sq_reduces(one, loop) || loop == along) continue;
            sq_pass other = register_pass(one, block, loop);
            if (operations(one, other) < operations(one, inner->pass)) inner->pass = other;
        }
    } else {
        int64_t run = one->whole[along];
        for (int tile = 0; tile < tiling->count; tile++)
            run = sq_min(run, tiling->blocks[tile][along]);
        inner->pass = plain_pass(one, block, along, (float)run);
    }
}
