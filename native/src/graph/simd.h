/* The vector routines, written once. Each simd_NAME.c includes this file after it defines:
 *
 *   INLINE, ROUTINE      how to declare a function for its instruction set
 *   LANES, vec, ivec     a vector of floats, and one of int32_t
 *   splat, multiply_add
 *   at_least(floor, x)   the larger, or x if that is NaN
 *   nonzero(x)           a bit for each lane that is not zero
 *   sum_each(x)          in lane i, the sum of the lanes of x[i]
 *
 * Loops with constant bounds are unrolled, so that arrays of vectors stay in registers. */
#include <string.h>

#include "graph/program.h"

/* Clang needs no telling, and would unroll before it inlines, while the bounds are unknown. */
#if defined(__clang__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

#define SUMS 8    /* independent multiply-adds that fill two pipes of four stages */
#define WIDEST 12 /* sums that still fit in 16 registers, and so need only one pass */

INLINE vec load(const float *from) {
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(float *to, vec x) { memcpy(to, &x, sizeof x); }

/* ---- Layers ---- */

/* Up to WIDEST vectors of a layer's outputs. A narrow panel keeps several chains of partial sums.
 */
typedef struct panel {
    int width, chains;
    const float *weights;
    size_t stride;
    vec *sums;
} panel;

INLINE void accumulate(panel *p, int chain, const float *in, size_t at) {
    vec x = splat(in[at]);
    const float *weights = p->weights + at * p->stride;
    __asm__("" : "+r"(weights)); /* or GCC keeps an index register for each vector */
    UNROLL for (int v = 0; v < p->width; v++) {
        vec *sum = &p->sums[chain * p->width + v];
        *sum = multiply_add(x, load(weights + v * LANES), *sum);
    }
}

INLINE void accumulate_all(panel *p, const float *in, size_t count) {
    size_t at = 0;
    for (; at + (size_t)p->chains <= count; at += (size_t)p->chains) {
        UNROLL for (int chain = 0; chain < p->chains; chain++) {
            accumulate(p, chain, in, at + (size_t)chain);
        }
    }
    for (; at < count; at++) accumulate(p, 0, in, at);
}

/* Which of up to 64 inputs are not zero. */
INLINE uint64_t active_inputs(const float *in, size_t count) {
    uint64_t active = 0;
    UNROLL for (size_t at = 0; at < 64; at += LANES) {
        if (at + LANES <= count) active |= (uint64_t)nonzero(load(in + at)) << at;
    }
    for (size_t at = count & ~(size_t)(LANES - 1); at < count && at < 64; at++)
        active |= (uint64_t)(in[at] != 0) << at;
    return active;
}

/* The loop's own arithmetic runs ahead of the multiply-adds, which hides its mispredicted exit. */
INLINE void accumulate_active(panel *p, const float *in, size_t count) {
    const float *weights = p->weights;
    for (size_t first = 0; first < count; first += 64) {
        const float *word = in + first;
        p->weights = weights + first * p->stride;
        for (uint64_t active = active_inputs(word, count - first); active;) {
            UNROLL for (int chain = 0; chain < p->chains; chain++) {
                accumulate(p, chain, word, (unsigned)__builtin_ctzll(active));
                if (!(active &= active - 1)) break;
            }
        }
    }
}

INLINE void run_panel(const sq_step *step, const float *in, const float *bias, float *out,
                      size_t first, int width, bool sparse) {
    vec sums[2 * SUMS]; /* apart from the panel, or Clang loses sight of its constants */
    panel p = {.width = width, .sums = sums};
    p.chains = width <= 2 ? 4 : width <= 4 ? 2 : 1;
    p.weights = (const float *)step->table + first;
    p.stride = sq_padded(step->outputs);
    UNROLL for (int v = 0; v < width * p.chains; v++) {
        p.sums[v] = v < width ? load(bias + first + v * LANES) : splat(0);
    }
    if (sparse)
        accumulate_active(&p, in, step->inputs);
    else
        accumulate_all(&p, in, step->inputs);
    vec floor = splat(step->floor);
    UNROLL for (int v = 0; v < width; v++) {
        vec sum = p.sums[v];
        if (p.chains > 1) sum += p.sums[width + v];
        if (p.chains > 2) sum += p.sums[2 * width + v] + p.sums[3 * width + v];
        store(out + first + v * LANES, at_least(floor, sum));
    }
}

INLINE void run_panels(const sq_step *step, const float *in, const float *bias, float *out,
                       bool sparse) {
    size_t padded = sq_padded(step->outputs), first = 0;
    for (; padded - first > SUMS * LANES; first += SUMS * LANES) {
        if (padded - first == WIDEST * LANES) {
            run_panel(step, in, bias, out, first, WIDEST, sparse);
            return;
        }
        run_panel(step, in, bias, out, first, SUMS, sparse);
    }
    switch ((padded - first) / LANES) {
    case 1: run_panel(step, in, bias, out, first, 1, sparse); break;
    case 2: run_panel(step, in, bias, out, first, 2, sparse); break;
    case 3: run_panel(step, in, bias, out, first, 3, sparse); break;
    case 4: run_panel(step, in, bias, out, first, 4, sparse); break;
    case 5: run_panel(step, in, bias, out, first, 5, sparse); break;
    case 6: run_panel(step, in, bias, out, first, 6, sparse); break;
    case 7: run_panel(step, in, bias, out, first, 7, sparse); break;
    default: run_panel(step, in, bias, out, first, SUMS, sparse);
    }
}

ROUTINE void layer(const sq_step *step, const float *in, const float *bias, float *out) {
    run_panels(step, in, bias, out, false);
}

ROUTINE void sparse_layer(const sq_step *step, const float *in, const float *bias, float *out) {
    run_panels(step, in, bias, out, true);
}

/* A dot product for each of `width` outputs: no lane is wasted, and no input is broadcast. */
INLINE void run_narrow(const sq_step *step, const float *in, const float *bias, float *out,
                       size_t width) {
    vec sums[16];
    UNROLL for (size_t output = 0; output < 16; output++) sums[output] = splat(0);
    const float *weights = step->table;
    for (size_t first = 0; first < step->inputs; first += 16, weights += 16 * width) {
        UNROLL for (size_t at = 0; at < 16; at += LANES) {
            vec x = load(in + first + at);
            UNROLL for (size_t output = 0; output < width; output++) {
                sums[output] = multiply_add(x, load(weights + 16 * output + at), sums[output]);
            }
        }
    }
    UNROLL for (size_t at = 0; at < 16; at += LANES) {
        vec sum = at < width ? sum_each(sums + at) + load(bias + at) : splat(0);
        store(out + at, at_least(splat(step->floor), sum));
    }
}

ROUTINE void narrow_layer(const sq_step *step, const float *in, const float *bias, float *out) {
    switch (sq_narrow_width(step->outputs)) {
    case 4: run_narrow(step, in, bias, out, 4); break;
    case 8: run_narrow(step, in, bias, out, 8); break;
    default: run_narrow(step, in, bias, out, SQ_NARROW);
    }
}

/* ---- Elementwise functions ---- */

/* 2^n times a Taylor polynomial of the remainder, within 2 units in the last place. */
INLINE vec exp_of(vec x) {
    const vec rounder = splat(0x1.8p23f);
    x = -at_least(splat(-89), -at_least(splat(-104), x));
    vec shifted = multiply_add(x, splat(1.44269504f), rounder), n = shifted - rounder;
    vec r = multiply_add(n, splat(2.12194440e-4f), multiply_add(n, splat(-0.693359375f), x));
    static const float terms[] = {1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1, 1};
    vec sum = splat(1.f / 5040);
    UNROLL for (int at = 0; at < 7; at++) sum = multiply_add(sum, r, splat(terms[at]));
    /* Two factors, since 2^n alone may be out of range. The masks keep a NaN's bits harmless. */
    ivec twice_biased = (((ivec)shifted & 0x3ff) + 254) & 0x3ff, half = twice_biased >> 1;
    return sum * (vec)((half & 0xff) << 23) * (vec)(((twice_biased - half) & 0xff) << 23);
}

INLINE vec sigmoid_of(vec x) { return splat(1) / (splat(1) + exp_of(-x)); }

/* Near zero the formula cancels, and the series takes over. */
INLINE vec tanh_of(vec x) {
    vec square = x * x, far = splat(1) - splat(2) / (splat(1) + exp_of(x + x));
    vec series = multiply_add(square, splat(-17.f / 315), splat(2.f / 15));
    vec near = multiply_add(x * square, multiply_add(square, series, splat(-1.f / 3)), x);
    ivec is_near = square < splat(0.04f);
    return (vec)((is_near & (ivec)near) | (~is_near & (ivec)far));
}

INLINE void map(vec (*function)(vec), const float *in, float *out, size_t count) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES) store(out + at, function(load(in + at)));
    if (at == count) return;
    float rest[LANES] = {0};
    memcpy(rest, in + at, (count - at) * sizeof *in);
    store(rest, function(load(rest)));
    memcpy(out + at, rest, (count - at) * sizeof *out);
}

ROUTINE void exp_row(const sq_step *step, const float *in, const float *unused, float *out) {
    (void)unused;
    map(exp_of, in, out, step->outputs);
}

ROUTINE void sigmoid_row(const sq_step *step, const float *in, const float *unused, float *out) {
    (void)unused;
    map(sigmoid_of, in, out, step->outputs);
}

ROUTINE void tanh_row(const sq_step *step, const float *in, const float *unused, float *out) {
    (void)unused;
    map(tanh_of, in, out, step->outputs);
}

/* ---- Tree ensembles ---- */

INLINE void walk(const sq_ensemble *trees, const sq_grove *grove, const float *in,
                 const float **leaves) {
    uint32_t at[SQ_GROVE];
    memcpy(at, grove->roots, sizeof at);
    for (uint32_t depth = 0; depth < grove->depth; depth++) {
        UNROLL for (int tree = 0; tree < SQ_GROVE; tree++) {
            const sq_tree_node *node = &trees->nodes[at[tree]];
            float x = in[node->feature];
            unsigned side = !(x <= node->threshold);
            if (__builtin_expect(x != x, 0)) side = node->nan_side;
            at[tree] = node->next[side];
        }
    }
    UNROLL for (int tree = 0; tree < SQ_GROVE; tree++) {
        leaves[tree] = trees->leaves + trees->leaf_at[at[tree]];
    }
}

ROUTINE void ensemble(const sq_step *step, const float *in, const float *unused, float *out) {
    (void)unused;
    const sq_ensemble *trees = step->table;
    const float *sums = trees->leaves;
    for (size_t index = 0; index < trees->grove_count; index++, sums = out) {
        const sq_grove *grove = &trees->groves[index];
        const float *leaves[SQ_GROVE];
        walk(trees, grove, in, leaves);
        if (step->outputs == 1) {
            float sum = *sums;
            for (uint32_t tree = 0; tree < grove->count; tree++) sum += *leaves[tree];
            *out = sum;
            continue;
        }
        for (size_t at = 0; at < sq_padded(step->outputs); at += LANES) {
            vec sum = load(sums + at);
            for (uint32_t tree = 0; tree < grove->count; tree++) sum += load(leaves[tree] + at);
            store(out + at, sum);
        }
    }
}

#define ROUTINES layer, sparse_layer, narrow_layer, exp_row, sigmoid_row, tanh_row, ensemble
