#include "estimate/gpu_counts.h"

#include "estimate/gpu_threads.h"

/* Between chained products, code is taken to reduce each row twice, over its four threads. */
#define CHAIN_SHUFFLES 4

/* A work-group, while its counts are added up. */
typedef struct tally {
    const sq_nest *one;
    const sq_launch *launch;
    seqtune_counts *counts;
    float element, warps, threads; /* the last counts a partial warp as whole */
    float mean[SEQTUNE_MAX_LOOPS]; /* its tile, less what lies past the edge */
    bool is_ragged;                /* some tiles cross an edge, so the code masks its copies */
    bool waits_in_steps;           /* for some load that is not issued ahead */
    float kept_elements;           /* of the inputs that no step changes */
    sq_threads own;                /* without matrix units */
} tally;

static float elements_of(const sq_array_model *array, const float *block) {
    float rows, row = sq_row_of(array, block, &rows);
    return rows * row;
}

static bool reads_through_l1(const sq_launch *launch) {
    return !launch->has_shared_memory && launch->has_thread_tile && !launch->matrix_units;
}

static void count_groups(tally *t) {
    const sq_launch *launch = t->launch;
    seqtune_counts *n = t->counts;
    n->groups = n->steps = 1;
    for (int loop = 0; loop < t->one->loops; loop++) {
        bool reduces = sq_reduces(t->one, loop);
        float count = sq_ceil(launch->whole[loop] / launch->group[loop]);
        *(reduces ? &n->steps : &n->groups) *= count;
        t->mean[loop] = launch->whole[loop] / count;
        t->is_ragged |= t->mean[loop] != launch->group[loop] && (reduces || !launch->matrix_units);
    }
    n->steps = sq_ceil(n->steps / launch->splits), n->groups *= launch->splits;
}

/* One array's block, as the L2 sees it. */
typedef struct block {
    float bytes;          /* past the edge too */
    float sectors, lines; /* bytes in whole sectors, and lines, that it takes */
    float width;          /* the most bytes that one instruction moves */
} block;

static block block_of(const tally *t, int index) {
    const sq_array_model *array = &t->one->arrays[index];
    const sq_launch *launch = t->launch;
    const sq_line *along = sq_contiguous_axis(t->one, launch, index);
    /* Rows begin at multiples of `aligned` bytes, which bounds a copy's width. */
    float pitch = sq_line_at(along, launch->whole) * t->element;
    float aligned = sq_power_in(sq_line_at(along, launch->group) * t->element, SQ_GPU_LINE_BYTES);
    if (array->rank > 1) aligned = sq_power_in(pitch, aligned);
    block b = {
        .bytes = elements_of(array, launch->group) * t->element,
        .sectors = elements_of(array, t->mean) * t->element,
        .width = sq_most(launch->interleaved ? 0 : sq_least(aligned, SQ_VECTOR_BYTES), t->element)};
    float run = sq_line_at(along, t->mean) * t->element, runs = b.sectors / run;
    b.lines = b.sectors / SQ_GPU_LINE_BYTES;
    if (run < pitch) {
        b.sectors = runs * sq_most(run, SQ_SECTOR_BYTES);
        b.lines = runs * sq_most((run + SQ_GPU_LINE_BYTES - aligned) / SQ_GPU_LINE_BYTES, 1);
    }
    return b;
}

/* Threads that stand in short rows touch more lines with each copy. */
static float scattered_lines(const tally *t) {
    if (!t->launch->interleaved || t->launch->matrix_units) return 1;
    return sq_most(SQ_GPU_LINE_BYTES / (t->own.in_warp[t->one->vector_loop] * t->element), 1);
}

static void count_output(tally *t, int index) {
    const sq_array_model *array = &t->one->arrays[index];
    seqtune_counts *n = t->counts;
    block b = block_of(t, index);
    float lines = scattered_lines(t), stores = b.bytes / b.width / t->launch->threads;
    float passes = array->read && !t->one->reductions ? 2 : 1;
    n->memory_bytes += passes * elements_of(array, t->launch->whole) * t->element;
    if (reads_through_l1(t->launch)) {
        const sq_constants *c = &t->one->space->constants;
        stores = sq_threads_accesses(&t->own, t->one, t->launch, index, &lines);
        b.lines = sq_most(b.lines, stores * lines * t->warps);
        /* For all that a compiler knows arrays overlap, so it stores such a sum as it grows. */
        if (array->read && t->one->reductions)
            n->bank_cycles += c->stored_sums * c->line_cycles * n->steps * t->own.depth * stores *
                              lines * t->warps;
        lines = 1;
    }
    if (t->launch->splits > 1) {
        passes = 2 * sq_most(SQ_WORD_BYTES / t->element, 1);
        n->atomics += passes / 2 * stores * lines;
    } else {
        n->stores += passes * stores * lines;
    }
    n->store_bytes += passes * b.sectors, n->store_lines += passes * b.lines;
}

/* Whether several of a work-group's points read one element, which makes it worth sharing. */
static bool is_reused(const tally *t, const sq_array_model *array) {
    float points = 1;
    for (int loop = 0; loop < t->one->loops; loop++) points *= t->launch->group[loop];
    return elements_of(array, t->launch->group) != points;
}

/* Each thread loads its own operands. The L1 serves a line in a cycle. */
static void count_cached_input(tally *t, int index, float times, const block *b) {
    const sq_constants *c = &t->one->space->constants;
    seqtune_counts *n = t->counts;
    float lines, loads = times * sq_threads_accesses(&t->own, t->one, t->launch, index, &lines);
    n->shared_loads += loads;
    n->bank_cycles += loads * t->warps * (1 + c->line_cycles * (lines - 1));
    n->waits += times * b->lines / t->warps / c->lines_in_flight;
}

static void count_input(tally *t, int index) {
    const sq_array_model *array = &t->one->arrays[index];
    const sq_constants *c = &t->one->space->constants;
    const sq_launch *launch = t->launch;
    seqtune_counts *n = t->counts;
    block b = block_of(t, index);
    bool is_kept = t->one->reductions && !(array->loops & t->one->reductions);
    float times = is_kept ? 1 : n->steps;
    n->memory_bytes += elements_of(array, launch->whole) * t->element;
    n->load_bytes += times * b.sectors, n->load_lines += times * b.lines;
    if (reads_through_l1(launch)) {
        t->waits_in_steps = true;
        count_cached_input(t, index, times, &b);
        return;
    }
    float loads = b.bytes / b.width / launch->threads;
    if (launch->interleaved && launch->has_thread_tile && !launch->matrix_units) {
        /* The threads copy as they stand, so the last of a row's loads has idle ones. */
        float rows, row = sq_row_of(array, launch->group, &rows);
        float abreast = sq_least(t->own.ways[t->one->vector_loop], launch->threads);
        loads = sq_ceil(row / abreast) * sq_ceil(rows * abreast / launch->threads);
    }
    bool is_shared = launch->has_shared_memory &&
                     (launch->matrix_units || launch->has_thread_tile || is_reused(t, array));
    bool is_ahead = is_shared && !is_kept && launch->stages > 1 && b.width >= SQ_WORD_BYTES;
    n->loads += times * loads;
    n->index += times * loads * c->edge_instructions * t->is_ragged;
    n->bank_cycles += times * loads * t->warps * c->scatter_cost * (scattered_lines(t) - 1);
    if (is_kept)
        t->kept_elements += b.bytes / t->element;
    else
        n->step_loads += loads;
    if (!is_ahead) n->waited_loads += times * loads, t->waits_in_steps |= !is_kept;
    if (!is_shared) {
        n->optional_registers += c->staging_registers * b.bytes / SQ_WORD_BYTES / t->threads;
        return;
    }
    n->copied_bytes += times * b.bytes;
    if (!is_ahead) n->staged_bytes += times * b.bytes;
    *(is_ahead ? &n->buffer_bytes : &n->shared_bytes) += b.bytes;
    if (!launch->matrix_units) sq_threads_load_shared(&t->own, t->one, launch, index);
}

/* The work of threads that each have a tile. */
static void count_threads(tally *t) {
    const sq_constants *c = &t->one->space->constants;
    const sq_threads *own = &t->own;
    seqtune_counts *n = t->counts;
    float wider = sq_most(t->element / SQ_WORD_BYTES, 1), masks = 1 + c->edge_cost * t->is_ragged;
    n->arithmetic =
        n->steps * own->tiles * own->outputs * own->depth * wider * masks + 2 * own->sums;
    n->index += n->steps * (own->tiles - 1) * c->step_instructions / c->index_instructions;
    n->shared_loads += n->steps * own->loads;
    n->bank_cycles += n->steps * t->warps * own->bank_cycles * masks;
    if (own->sharers > 1) {
        n->shuffles = sq_log2(own->sharers);
        n->arithmetic += 2 * own->sums * n->shuffles;
    }
    if (n->copied_bytes > 0) n->barriers = n->steps;
    sq_threads_count_registers(own, t->one, t->launch, n);
    if (!t->launch->has_thread_tile || !n->step_loads) return;
    /* Such code copies in a loop, with few loads in flight. */
    float part = sq_least(c->looped_copies / n->step_loads, 1);
    float staged = n->staged_bytes / SQ_WORD_BYTES / t->threads;
    n->index += staged * c->staging_instructions / c->index_instructions;
    n->optional_registers += part * c->staging_registers * staged / n->steps;
    n->waits += n->waited_loads / c->looped_copies;
    n->step_loads *= part, n->staged_bytes = n->waited_loads = 0;
}

static bool moves_reduction(const sq_nest *one, const sq_line *axis) {
    return (axis->slopes[0] > 0 && sq_reduces(one, axis->loops[0])) ||
           (axis->slopes[1] > 0 && sq_reduces(one, axis->loops[1]));
}

/* Returns the product, `depth` deep, whose result is the A of `last`. Triton lays all the warps of
 * such a chain along one side, by the shape of its last product; but a wide one's first always
 * along the rows. Warps for which that side is too short repeat the others' work. */
static seqtune_product count_chain(tally *t, seqtune_product *last, float depth) {
    seqtune_counts *n = t->counts;
    bool is_wide = sq_is_wide(t->one->space->gpu.architecture, last->m, t->warps);
    float down = last->warps_down ? last->warps_down : is_wide || last->m >= last->n ? t->warps : 1;
    seqtune_product first = {last->times, last->m, last->k, depth, t->element, last->flags, down};
    if (!is_wide) last->warps_down = down;
    last->flags |= SEQTUNE_A_COMPUTED | SEQTUNE_B_ALONG_N;
    float between = sq_most(first.m / down, SQ_FRAGMENT_ROWS) *
                    sq_most(first.n * down / t->warps, SQ_FRAGMENT_COLUMNS) /
                    t->one->space->gpu.lanes;
    n->arithmetic = n->steps * (t->one->space->constants.chained_instructions * between +
                                last->m * last->n / t->threads);
    n->live_registers = between, n->shuffles = n->steps * CHAIN_SHUFFLES;
    if (down == t->warps) first.flags |= SEQTUNE_A_KEPT;
    if (down == t->warps && (!is_wide || first.m >= SQ_FRAGMENT_ROWS * down)) return first;
    float bytes = first.m * first.n * t->element; /* that pass through shared memory */
    n->shared_bytes += bytes, n->copied_bytes += n->steps * bytes, n->barriers += 2 * n->steps;
    return first;
}

/* With matrix units, a step is a product: the output's last axis gives n, its others m, and the
 * reductions k. If an input is kept and there are flops left over, a product with that input comes
 * first, and its result is this one's A. */
static void count_products(tally *t, seqtune_product *products) {
    const sq_nest *one = t->one;
    const sq_launch *launch = t->launch;
    seqtune_counts *n = t->counts;
    seqtune_product p = {.times = n->steps, .m = 1, .n = 1, .k = 1, .element_bytes = t->element};
    float multiply_adds = one->flops_per_point / 2, sums = 0;
    for (int loop = 0; loop < one->loops; loop++) {
        multiply_adds *= launch->group[loop];
        if (sq_reduces(one, loop)) p.k *= launch->group[loop];
    }
    unsigned column_loops = 0;
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count;
         array++) {
        if (!array->written) continue;
        const sq_line *last = &array->axes[array->rank - 1];
        if (!sums) p.n = sq_row_of(array, launch->group, &p.m);
        if (!sums && last->slopes[0] > 0) column_loops = 1u << last->loops[0];
        sums += elements_of(array, launch->group);
    }
    if (launch->has_thread_tile) p.warps_down = 1;
    for (int loop = 0; loop < one->loops && launch->has_thread_tile; loop++)
        if (!(column_loops >> loop & 1)) p.warps_down *= launch->ways[loop];
    float spare = multiply_adds - p.m * p.n * p.k;
    if (launch->is_exact) p.flags = SEQTUNE_NO_MATRIX_UNITS;
    n->products = products, n->product_stride = sizeof *products;
    if (t->kept_elements > 0 && spare >= p.m * p.k) {
        products[n->product_count++] = count_chain(t, &p, spare / (p.m * p.k));
    } else {
        p.k = sq_most(multiply_adds / (p.m * p.n), 1);
        for (int at = 0; at < one->array_count && one->reductions; at++)
            if (!one->arrays[at].written && one->arrays[at].loops & one->reductions &&
                !moves_reduction(one, sq_contiguous_axis(one, launch, at)))
                p.flags |=
                    one->arrays[at].loops & column_loops ? SEQTUNE_B_ALONG_N : SEQTUNE_A_ALONG_M;
    }
    products[n->product_count++] = p;
    n->live_registers += sums / t->threads;
    n->arithmetic += 2 * sums / t->threads;
}

void sq_launch_count(const sq_nest *one, const sq_launch *launch, seqtune_counts *counts,
                     seqtune_product *products) {
    float lanes = one->space->gpu.lanes;
    tally t;
    t.one = one, t.launch = launch, t.counts = counts;
    t.element = (float)one->space->rules.element_bytes;
    t.warps = sq_ceil(launch->threads / lanes), t.threads = t.warps * lanes;
    t.is_ragged = t.waits_in_steps = false, t.kept_elements = 0;
    *counts = (seqtune_counts){.threads = launch->threads, .stages = launch->stages};
    count_groups(&t);
    if (!launch->matrix_units) {
        sq_threads_init(&t.own, one, launch);
        t.is_ragged |= t.own.is_ragged;
    }
    /* An array that no loop changes, such as a filter, stays in the constant cache. */
    for (int at = 0; at < one->array_count; at++)
        if (one->arrays[at].loops) (one->arrays[at].written ? count_output : count_input)(&t, at);
    *(t.waits_in_steps ? &counts->waits : &counts->pipelined_waits) += counts->steps;
    if (launch->matrix_units)
        count_products(&t, products);
    else
        count_threads(&t);
}
