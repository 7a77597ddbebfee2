#include "estimate/gpu_threads.h"

/* From ptxas's counts: see benchmarks/estimates/registers.py. */
#define UNROLLED_DEPTH 64.0f   /* multiply-adds for one output that a compiler unrolls */
#define UNROLLED_WINDOW 256.0f /* likewise, of a stencil */
#define PENDING_OUTPUTS 8.0f   /* that a thread holds at once, where no reduction keeps them open */

static float element_bytes(const sq_nest *one) { return (float)one->space->rules.element_bytes; }

/* As a compiler does: first a vector for each thread along the rows, if the reduction runs along
 * them; then the longest side of the tile is halved until each thread has its own. */
static void deal_out(const sq_nest *one, float parts, sq_threads *t) {
    int along = one->vector_loop;
    if (sq_reduces(one, along)) {
        float vectors = sq_ceil(t->tile[along] * element_bytes(one) / SQ_VECTOR_BYTES);
        parts /= t->ways[along] = sq_least(vectors, parts);
        t->tile[along] = sq_ceil(t->tile[along] / t->ways[along]);
    }
    for (; parts > 1; parts /= 2) {
        int longest = -1;
        for (int loop = 0; loop < one->loops; loop++)
            if (!sq_reduces(one, loop) && (longest < 0 || t->tile[loop] > t->tile[longest]))
                longest = loop;
        if (longest < 0 || t->tile[longest] <= 1) return;
        t->ways[longest] *= sq_least(parts, 2);
        t->tile[longest] = sq_ceil(t->tile[longest] / sq_least(parts, 2));
    }
}

void sq_threads_init(sq_threads *t, const sq_nest *one, const sq_launch *launch) {
    *t = (sq_threads){.tiles = 1, .outputs = 1, .depth = one->flops_per_point / 2, .sharers = 1};
    for (int loop = 0; loop < one->loops; loop++) {
        float block = t->tile[loop] = launch->group[loop];
        t->ways[loop] = 1;
        if (!launch->has_thread_tile) continue;
        t->tile[loop] = sq_least(launch->thread[loop], block), t->ways[loop] = launch->ways[loop];
        t->is_ragged |= sq_ceil(block / t->tile[loop]) * t->tile[loop] != block;
    }
    if (!launch->has_thread_tile) deal_out(one, launch->threads, t);

    float rounds = 1, left = one->space->gpu.lanes;
    left /= t->in_warp[one->vector_loop] = sq_least(t->ways[one->vector_loop], left);
    for (int loop = one->loops - 1; loop >= 0; loop--) {
        if (loop != one->vector_loop) left /= t->in_warp[loop] = sq_least(t->ways[loop], left);
        float own = sq_ceil(launch->group[loop] / (t->tile[loop] * t->ways[loop]) * 0.9999f);
        t->tiles *= own;
        if (sq_reduces(one, loop))
            t->depth *= t->tile[loop], t->sharers *= t->ways[loop];
        else
            t->outputs *= t->tile[loop], rounds *= own;
    }
    t->sums = one->reductions ? t->outputs * rounds : sq_least(t->outputs, PENDING_OUTPUTS);
}

/* The elements of one axis that a thread's tile reads. Outputs whose windows overlap share them.
 * `apart` is multiplied by what they would read if none did. */
static float reach(const sq_line *axis, const sq_threads *t, bool interleaved, float *apart) {
    float span = sq_window_of(axis), all = span;
    for (int term = 0; term < 2 && axis->slopes[term] > 0; term++) {
        int loop = axis->loops[term];
        span += axis->slopes[term] * (t->tile[loop] - 1) * (interleaved ? t->ways[loop] : 1);
        all *= t->tile[loop];
    }
    *apart *= all;
    return sq_least(span, all);
}

/* The cycles for which one load of a warp holds the banks, at `bytes` for each thread. Threads that
 * want the same word get it together. Those that want other words of one bank take turns. */
static float bank_cycles(const sq_threads *t, const sq_nest *one, const sq_launch *launch,
                         const sq_array_model *array, float bytes, float *turns) {
    const sq_constants *c = &one->space->constants;
    const sq_line *last = &array->axes[array->rank - 1];
    int along = last->loops[0];
    float readers = 1;
    for (int loop = 0; loop < one->loops; loop++)
        if (array->loops >> loop & 1) readers *= t->in_warp[loop];
    float cycles = sq_most(readers * bytes / SQ_BANK_BYTES,
                           1 + c->wide_load_cost * (bytes / SQ_WORD_BYTES - 1));
    if (last->slopes[0] == 0) return cycles;
    /* Code can interleave its threads' vectors, but not their overlapping windows. */
    if (!launch->interleaved && sq_window_of(last) > 1) {
        float stride = last->slopes[0] * t->tile[along] * element_bytes(one) / bytes;
        float crowd = sq_power_in(stride, SQ_BANK_BYTES / bytes) * readers * bytes / SQ_BANK_BYTES;
        cycles *= *turns = sq_most(crowd / cycles, 1);
    }
    /* A warp that spans rows of a stencil's block finds them in the same banks, unless padded. */
    bool spans_rows = array->rank > 1 && sq_window_of(last) > 1 &&
                      sq_power_in(t->ways[along], SQ_GPU_LINE_BYTES) < one->space->gpu.lanes;
    return spans_rows ? cycles * (1 + c->split_warp_cost) : cycles;
}

void sq_threads_load_shared(sq_threads *t, const sq_nest *one, const sq_launch *launch, int index) {
    const sq_array_model *array = &one->arrays[index];
    float element = element_bytes(one), elements = 1, apart = 1, row = 1, turns = 1;
    for (int axis = 0; axis < array->rank; axis++)
        elements *= row = reach(&array->axes[axis], t, launch->interleaved, &apart);
    /* Only a run of neighbours is loaded as vectors, and a reduction's when their turn comes. */
    const sq_line *last = &array->axes[array->rank - 1];
    bool is_run =
        last->slopes[0] == 0 || (sq_window_of(last) == 1 && last->slopes[0] == 1 &&
                                 !(launch->interleaved && t->ways[last->loops[0]] > 1) &&
                                 !(launch->has_thread_tile && sq_reduces(one, last->loops[0])));
    float vector = is_run ? sq_power_in(row, sq_most(SQ_VECTOR_BYTES / element, 1)) : 1;
    float loads = t->tiles * elements / vector, bytes = sq_most(vector * element, SQ_WORD_BYTES);
    t->operands += elements, t->overlapping += elements * (1 - elements / apart);
    t->bank_cycles += loads * bank_cycles(t, one, launch, array, bytes, &turns);
    t->loads += loads * turns;
}

float sq_threads_accesses(const sq_threads *t, const sq_nest *one, const sq_launch *launch,
                          int index, float *lines) {
    const sq_array_model *array = &one->arrays[index];
    const sq_line *along = sq_contiguous_axis(one, launch, index);
    float elements = 1, apart = 1;
    *lines = 1;
    for (const sq_line *axis = array->axes; axis < array->axes + array->rank; axis++) {
        elements *= reach(axis, t, launch->interleaved, &apart);
        if (axis->slopes[0] == 0) continue;
        int loop = axis->loops[0];
        float stride = axis->slopes[0] * (launch->interleaved ? 1 : t->tile[loop]);
        float part =
            axis == along ? sq_least(stride * element_bytes(one) / SQ_GPU_LINE_BYTES, 1) : 1;
        *lines *= sq_most(t->in_warp[loop] * part, 1);
    }
    return t->tiles * elements;
}

void sq_threads_count_registers(const sq_threads *t, const sq_nest *one, const sq_launch *launch,
                                seqtune_counts *counts) {
    const sq_constants *c = &one->space->constants;
    float words = element_bytes(one) / SQ_WORD_BYTES;
    /* A compiler reorders a short stencil to use each input at once. A long one keeps them. */
    float window = sq_least(t->depth, UNROLLED_WINDOW);
    float kept = sq_most(t->tiles * t->outputs * window / c->reordered_operations - 1, 0) * window /
                 sq_most(t->depth, 1);
    counts->live_registers =
        t->sums * sq_most(words, 1) + c->window_registers * kept * t->overlapping * words;
    float share = launch->has_thread_tile ? c->operand_registers : c->unrolled_registers;
    counts->optional_registers +=
        share * sq_least(UNROLLED_DEPTH / t->depth, 1) * (t->operands - t->overlapping) * words;
}
