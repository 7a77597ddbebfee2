#include "estimate/gpu_group.h"

#include <math.h>

#define FRAGMENT_SIDE 16.0f /* a matrix unit multiplies 16 x 8 outputs, 32 bytes deep */
#define FRAGMENT_OUTPUTS 128.0f
#define FRAGMENT_BYTES 32.0f
#define UNROLLED_DEPTH 64.0f   /* multiply-adds for one output that a compiler unrolls */
#define UNROLLED_WINDOW 256.0f /* likewise, of a stencil */
/* From ptxas's counts: see benchmarks/gpu_registers.py. */
#define PENDING_OUTPUTS 8.0f /* that a thread holds at once, where no reduction keeps them open */
#define WARP_GROUP 4.0f      /* warps, each with one fragment's rows */
#define WORD_BYTES 4.0f      /* a bank's width, and the least that is copied in the background */

/* How a work-group's tile is dealt out: to threads, or with matrix units to warps. */
typedef struct layout {
    float tile[SEQTUNE_MAX_LOOPS], ways[SEQTUNE_MAX_LOOPS];
    float in_warp[SEQTUNE_MAX_LOOPS]; /* of `ways`, those that are threads of one warp */
    float mean[SEQTUNE_MAX_LOOPS];    /* a work-group's tile, less what lies past the edge */
    unsigned reductions;              /* bit i is set if loop i is one */
} layout;

static float element_bytes(const sq_case *one) { return (float)one->space->rules.element_bytes; }

/* The greatest power of two, up to `most`, that divides `x`. */
static float power_in(float x, float most) {
    int64_t whole = (int64_t)sq_clamp(x, 1, 0x1p62f);
    return sq_least((float)(whole & -whole), most);
}

/* As a compiler does: first a vector for each thread along the rows, if the reduction runs along
 * them; then the longest side of the tile is halved until each of `parts` has its own. */
static void deal_out(const sq_case *one, const sq_launch *launch, float parts, layout *l) {
    int loops = one->loops, along = one->vector_loop;
    if (!launch->matrix_units && l->reductions >> along & 1) {
        float vectors = ceilf(l->tile[along] * element_bytes(one) / SQ_VECTOR_BYTES);
        parts /= l->ways[along] = sq_least(vectors, parts);
        l->tile[along] = ceilf(l->tile[along] / l->ways[along]);
    }
    for (; parts > 1; parts /= 2) {
        int longest = -1;
        for (int loop = 0; loop < loops; loop++)
            if (!(l->reductions >> loop & 1) && (longest < 0 || l->tile[loop] > l->tile[longest]))
                longest = loop;
        if (longest < 0 || l->tile[longest] <= 1) return;
        l->ways[longest] *= sq_least(parts, 2);
        l->tile[longest] = ceilf(l->tile[longest] / sq_least(parts, 2));
    }
}

static void lay_out(const sq_case *one, const sq_launch *launch, const sq_gpu *gpu, layout *l,
                    sq_group *g) {
    float padded[SEQTUNE_MAX_LOOPS];
    for (int loop = 0; loop < one->loops; loop++) {
        bool reduces = sq_reduces(one, loop);
        float count = ceilf(launch->whole[loop] / launch->group[loop]);
        float grain = reduces ? FRAGMENT_BYTES / element_bytes(one) : FRAGMENT_SIDE;
        *(reduces ? &g->steps : &g->count) *= count;
        l->reductions |= (unsigned)reduces << loop;
        l->mean[loop] = launch->whole[loop] / count;
        g->is_ragged |= l->mean[loop] != launch->group[loop] && (reduces || !launch->matrix_units);
        padded[loop] = launch->group[loop];
        if (launch->matrix_units) padded[loop] = grain * ceilf(padded[loop] / grain);
        l->tile[loop] = padded[loop], l->ways[loop] = 1;
        if (!launch->has_thread_tile) continue;
        l->tile[loop] = sq_least(launch->thread[loop], padded[loop]);
        l->ways[loop] = launch->ways[loop];
        g->is_ragged |= ceilf(padded[loop] / l->tile[loop]) * l->tile[loop] != padded[loop];
    }
    g->steps = ceilf(g->steps / launch->splits), g->count *= launch->splits;
    g->in_warp_groups = launch->matrix_units && gpu->has_warp_groups && g->warps >= WARP_GROUP &&
                        padded[0] >= WARP_GROUP * FRAGMENT_SIDE;
    if (g->in_warp_groups) {
        l->ways[0] = sq_least(g->warps, padded[0] / FRAGMENT_SIDE), l->tile[0] = 1;
        deal_out(one, launch, g->warps / l->ways[0], l);
        l->tile[0] = FRAGMENT_SIDE;
    } else if (!launch->has_thread_tile) {
        deal_out(one, launch, launch->matrix_units ? g->warps : launch->threads, l);
    }

    float rounds = 1, left = launch->matrix_units ? 1 : gpu->lanes;
    left /= l->in_warp[one->vector_loop] = sq_least(l->ways[one->vector_loop], left);
    for (int loop = one->loops - 1; loop >= 0; loop--) {
        if (loop != one->vector_loop) left /= l->in_warp[loop] = sq_least(l->ways[loop], left);
        float own = ceilf(padded[loop] / (l->tile[loop] * l->ways[loop]) - 1e-4f);
        g->tiles *= own;
        if (l->reductions >> loop & 1)
            g->depth *= l->tile[loop], g->sharers *= l->ways[loop];
        else
            g->outputs *= l->tile[loop], rounds *= own;
    }
    if (launch->matrix_units) g->outputs = sq_most(g->outputs, FRAGMENT_OUTPUTS) / gpu->lanes;
    g->sums = l->reductions ? g->outputs * rounds : sq_least(g->outputs, PENDING_OUTPUTS);
}

/* The inputs along one axis under one output. */
static float window_of(const sq_line *axis) {
    return axis->offset + axis->slopes[0] + axis->slopes[1];
}

/* The elements of one axis that a thread's tile reads. Outputs whose windows overlap share them.
 * `apart` is multiplied by what they would read if none did. */
static float reach(const sq_line *axis, const layout *l, bool interleaved, float *apart) {
    float span = window_of(axis), all = span;
    for (int term = 0; term < 2 && axis->slopes[term] > 0; term++) {
        int loop = axis->loops[term];
        span += axis->slopes[term] * (l->tile[loop] - 1) * (interleaved ? l->ways[loop] : 1);
        all *= l->tile[loop];
    }
    *apart *= all;
    return sq_least(span, all);
}

/* The cycles for which one load of a warp holds the banks, at `bytes` for each thread. Threads that
 * want the same word get it together. Those that want other words of one bank take turns. */
static float bank_cycles(const sq_case *one, const sq_array_model *array, const sq_launch *launch,
                         const layout *l, float bytes, float *turns) {
    const sq_constants *c = &one->space->constants;
    const sq_line *last = &array->axes[array->rank - 1];
    int along = last->loops[0];
    float readers = 1;
    for (int loop = 0; loop < one->loops; loop++)
        if (array->loops >> loop & 1) readers *= l->in_warp[loop];
    float cycles =
        sq_most(readers * bytes / SQ_BANK_BYTES, 1 + c->wide_load_cost * (bytes / WORD_BYTES - 1));
    if (last->slopes[0] == 0) return cycles;
    /* Code can interleave its threads' vectors, but not their overlapping windows. */
    if (!launch->interleaved && window_of(last) > 1) {
        float stride = last->slopes[0] * l->tile[along] * element_bytes(one) / bytes;
        float crowd = power_in(stride, SQ_BANK_BYTES / bytes) * readers * bytes / SQ_BANK_BYTES;
        cycles *= *turns = sq_most(crowd / cycles, 1);
    }
    /* A warp that spans rows of a stencil's block finds them in the same banks, unless padded. */
    bool spans_rows = array->rank > 1 && window_of(last) > 1 &&
                      power_in(l->ways[along], SQ_LINE_BYTES) < one->space->speeds.lanes;
    return spans_rows ? cycles * (1 + c->split_warp_cost) : cycles;
}

/* A thread's loads of one input from shared memory. */
static void add_loads(const sq_case *one, const sq_array_model *array, const sq_launch *launch,
                      const layout *l, sq_group *g) {
    float element = element_bytes(one), lanes = one->space->speeds.lanes;
    float elements = 1, apart = 1, row = 1;
    for (int axis = 0; axis < array->rank; axis++)
        elements *= row = reach(&array->axes[axis], l, launch->interleaved, &apart);
    if (launch->matrix_units) {
        float readers = g->in_warp_groups && !(array->loops & 1) ? g->warps / WARP_GROUP : g->warps;
        g->bank_cycles += readers * g->tiles * elements * element / SQ_BANK_BYTES;
        if (g->in_warp_groups) return;
        g->operands += elements / lanes;
        g->loads += g->tiles * elements * element / (lanes * SQ_VECTOR_BYTES);
        return;
    }
    /* Only a run of neighbours is loaded as vectors, and a reduction's when their turn comes. */
    const sq_line *last = &array->axes[array->rank - 1];
    bool is_run =
        last->slopes[0] == 0 || (window_of(last) == 1 && last->slopes[0] == 1 &&
                                 !(launch->interleaved && l->ways[last->loops[0]] > 1) &&
                                 !(launch->has_thread_tile && l->reductions >> last->loops[0] & 1));
    float vector = is_run ? power_in(row, sq_most(SQ_VECTOR_BYTES / element, 1)) : 1;
    float loads = g->tiles * elements / vector, bytes = sq_most(vector * element, WORD_BYTES);
    g->operands += elements, g->overlapping += elements * (1 - elements / apart);
    float turns = 1;
    g->bank_cycles += g->warps * loads * bank_cycles(one, array, launch, l, bytes, &turns);
    g->loads += loads * turns;
}

/* Whether several of a work-group's points read one element, which makes it worth sharing. */
static bool is_reused(const sq_case *one, const sq_array_model *array, const sq_launch *launch) {
    float rows, row = sq_row_of(array, launch->group, &rows), points = 1;
    for (int loop = 0; loop < one->loops; loop++) points *= launch->group[loop];
    return rows * row != points;
}

/* The copies of one array between the device's memory and the work-group. */
static void add_array(const sq_case *one, int index, const sq_launch *launch, const layout *l,
                      sq_group *g) {
    const sq_array_model *array = &one->arrays[index];
    const sq_line *along = &array->axes[launch->transposed >> index & 1 ? 0 : array->rank - 1];
    float element = element_bytes(one), rows;
    float bytes = sq_row_of(array, launch->group, &rows) * element;
    bytes *= rows;
    /* Rows begin at multiples of `aligned` bytes, which bounds a copy's width. */
    float pitch = sq_line_at(along, launch->whole) * element;
    float aligned = power_in(sq_line_at(along, launch->group) * element, SQ_LINE_BYTES);
    if (array->rank > 1) aligned = power_in(pitch, aligned);
    float width =
        launch->interleaved ? element : sq_most(sq_least(aligned, SQ_VECTOR_BYTES), element);

    float moved = sq_row_of(array, l->mean, &rows) * element,
          run = sq_line_at(along, l->mean) * element;
    moved *= rows;
    if (run < pitch) {
        float lines = sq_most(run + SQ_LINE_BYTES - aligned, SQ_LINE_BYTES);
        moved *=
            (sq_most(run, SQ_SECTOR_BYTES) + one->space->constants.line_waste * (lines - run)) /
            run;
    }
    /* Threads that stand in short rows touch more lines with each copy. */
    float abreast = l->in_warp[one->vector_loop] * element;
    float lines = launch->interleaved ? sq_most(SQ_LINE_BYTES / abreast, 1) : 1;
    if (array->written) {
        float passes = array->read && !l->reductions ? 2 : 1;
        if (launch->splits > 1) passes = 2 * sq_most(WORD_BYTES / element, 1); /* atomic sums */
        g->fixed_bytes += passes * moved, g->stores += passes * bytes / width * lines;
        return;
    }
    *(array->loops & l->reductions || !l->reductions ? &g->step_bytes : &g->fixed_bytes) += moved;
    g->input_bytes += bytes, g->copies += bytes / width;
    g->narrow_bytes += width < WORD_BYTES ? bytes : 0;
    const sq_constants *c = &one->space->constants;
    g->bank_cycles += bytes / SQ_BANK_BYTES + bytes / width / one->space->speeds.lanes *
                                                  (c->copy_cycles + c->scatter_cost * (lines - 1));
    if (!launch->has_thread_tile && !is_reused(one, array, launch)) return;
    g->shared_bytes += bytes;
    add_loads(one, array, launch, l, g);
}

sq_group sq_group_of(const sq_case *one, const sq_launch *launch, const sq_gpu *gpu) {
    sq_group g = {.count = 1,
                  .steps = 1,
                  .tiles = 1,
                  .outputs = 1,
                  .depth = one->flops_per_point / 2,
                  .sharers = 1,
                  .warps = ceilf(launch->threads / gpu->lanes)};
    layout l = {0};
    lay_out(one, launch, gpu, &l, &g);
    /* An array that no loop changes, such as a filter, stays in the constant cache. */
    for (int at = 0; at < one->array_count; at++)
        if (one->arrays[at].loops) add_array(one, at, launch, &l, &g);
    float idle =
        g.warps * gpu->lanes / launch->threads *
        (1 + one->space->constants.edge_copy * g.is_ragged); /* a warp's spare lanes copy nothing */
    g.copies *= idle, g.stores *= idle;
    return g;
}

sq_registers sq_registers_of(const sq_case *one, const sq_launch *launch, const sq_gpu *gpu,
                             const sq_group *g) {
    const sq_constants *c = &one->space->constants;
    float words = (float)one->space->rules.element_bytes / 4, threads = g->warps * gpu->lanes;
    float limit = sq_least(SQ_THREAD_REGISTERS, gpu->registers / threads);
    /* A compiler reorders a short stencil to use each input at once. In a long one it keeps them.
     */
    float window = sq_least(g->depth, UNROLLED_WINDOW);
    float kept = sq_most(g->tiles * g->outputs * window / c->reordered_operations - 1, 0) * window /
                 sq_most(g->depth, 1);
    float needed = c->reserved_registers + g->sums * sq_most(words, 1) +
                   c->window_registers * kept * g->overlapping * words;
    float staged =
        launch->buffers > 1 ? g->narrow_bytes + g->input_bytes - g->shared_bytes : g->input_bytes;
    float operands = launch->matrix_units
                         ? c->fragment_registers
                         : c->operand_registers * sq_least(UNROLLED_DEPTH / g->depth, 1);
    float copying =
        (c->staging_registers * staged / 4 + c->address_registers * g->copies) / threads;
    if (launch->has_thread_tile)
        copying *= sq_least(c->looped_copies * threads / sq_most(g->copies, 1), 1);
    float wanted = needed + operands * (g->operands - g->overlapping) * words + copying;
    return (sq_registers){needed + c->live_registers * (wanted - needed), wanted, limit};
}
