#include "estimate/gpu_products.h"

#include <math.h>

#include "space/tree_arithmetic.h"

#define HELD_BYTES 128.0f /* along k: the most of an operand that ptxas holds at once */
#define WIDE_WARPS 4.0f   /* share each load of B */

static float rounded_up(float value, float grain) { return grain * sq_ceil(value / grain); }

/* How many of `parts` lie along the rows, if the longer side is halved until each has its own. */
static float halved(float rows, float columns, float parts) {
    float down = 1;
    for (; parts > 1; parts /= 2)
        if (rows >= columns)
            rows /= 2, down *= sq_least(parts, 2);
        else
            columns /= 2;
    return down;
}

/* Each thread sums a small tile, and loads a vector of each operand at a time. */
static void add_on_multipliers(const seqtune_product *p, const sq_gpu *gpu, float warps,
                               sq_products *all) {
    float threads = warps * gpu->lanes, down = halved(p->m, p->n, threads);
    float rows = sq_ceil(p->m / down), columns = sq_ceil(p->n * down / threads);
    float words = sq_most(p->element_bytes / SQ_WORD_BYTES, 1);
    float loads = p->times * p->k * words * (rows / 4 + columns / sq_least(columns, 4));
    all->arithmetic += p->times * rows * columns * p->k * words;
    all->shared_loads += loads, all->is_wide = false;
    all->sum_words = sq_most(all->sum_words, rows * columns * words);
    all->bank_cycles += 2 * loads * warps * gpu->lanes / 32;
    all->operand_words = sq_most(all->operand_words, (rows + columns) * p->k * words / 4);
}

static void add_on_matrix_units(const seqtune_product *p, const sq_gpu *gpu, const sq_constants *c,
                                float warps, float rate, sq_products *all) {
    float m = rounded_up(p->m, SQ_FRAGMENT_ROWS), n = rounded_up(p->n, SQ_FRAGMENT_COLUMNS);
    float bytes = rounded_up(p->k * p->element_bytes, SQ_FRAGMENT_BYTES);
    bool is_wide = sq_is_wide(gpu->architecture, m, warps);
    float down = p->warps_down >= 1 ? sq_least(p->warps_down, warps)
                 : is_wide          ? sq_least(warps, m / SQ_FRAGMENT_ROWS)
                                    : halved(m, 1.01f * n, warps); /* a tie halves the columns */
    float rows = sq_most(m / down, SQ_FRAGMENT_ROWS);
    float columns = sq_most(n * down / warps, SQ_FRAGMENT_COLUMNS),
          outputs = rows * columns * warps;
    float slowness = gpu->architecture->wide_warps && !is_wide ? c->lone_warp_cost : 1;
    all->matrix_cycles += p->times * outputs * bytes / p->element_bytes * slowness /
                          (rate * gpu->matrix_multiply_adds);
    all->depth += p->times * bytes / SQ_FRAGMENT_BYTES;
    all->is_wide &= is_wide;
    float *sums = is_wide && gpu->architecture->wide_outputs ? &all->tensor_words : &all->sum_words;
    *sums = sq_most(*sums, rows * columns / gpu->lanes);

    bool is_kept = p->flags & SEQTUNE_A_KEPT && !is_wide;
    bool is_held = is_kept || (p->flags & SEQTUNE_A_COMPUTED && down == warps);
    float a = is_held ? 0 : rows * bytes, b = columns * bytes; /* that one warp reads */
    float words = SQ_WORD_BYTES * gpu->lanes;
    all->bank_cycles += p->times * warps * (a + (is_wide ? b / WIDE_WARPS : b)) / SQ_BANK_BYTES;
    if (is_kept) all->kept_words += rows * bytes / words;
    if (!is_wide) {
        all->shared_loads += p->times * (a + b) / (gpu->lanes * SQ_VECTOR_BYTES);
        all->operand_words =
            sq_most(all->operand_words, (a + b) / words * sq_least(HELD_BYTES / bytes, 1));
    } else if (p->element_bytes != 2) {
        /* Only 16-bit operands may lie across k. Others are turned an element at a time, on their
         * way to shared memory, and a warp's elements fall in the same few banks. */
        float turned =
            (p->flags & SEQTUNE_A_ALONG_M ? m : 0) + (p->flags & SEQTUNE_B_ALONG_N ? n : 0);
        all->bank_cycles += p->times * c->turning_cycles * turned * bytes / words;
    }
}

sq_products sq_products_of(const seqtune_counts *counts, const sq_gpu *gpu, const sq_constants *c,
                           float warps) {
    sq_products all = {.is_wide = counts->product_count > 0, .element_bytes = SQ_WORD_BYTES};
    for (size_t at = 0; at < counts->product_count; at++) {
        const seqtune_product *p = sq_product_at(counts, at);
        float rate =
            sq_matrix_rate(gpu->architecture, p->element_bytes, p->flags & SEQTUNE_NO_MATRIX_UNITS);
        if (rate > 0)
            add_on_matrix_units(p, gpu, c, warps, rate, &all);
        else
            add_on_multipliers(p, gpu, warps, &all);
        all.barriers += p->times;
        all.element_bytes = sq_least(all.element_bytes, p->element_bytes);
    }
    return all;
}
