/* What a work-group's products of tiles ask of a multiprocessor. */
#pragma once

#include "estimate/gpu_hardware.h"
#include "seqtune_estimate.h"

/* Of all its products, from its start to its end. */
typedef struct sq_products {
    float matrix_cycles, bank_cycles;
    float arithmetic, shared_loads; /* instructions of one thread */
    float barriers;
    float depth;         /* matrix instructions that each wait for the one before */
    float kept_words;    /* of one thread: operands that stay in its registers throughout */
    float operand_words; /* of one thread: the most that one product reads */
    float sum_words;     /* of one thread: the most sums of one product */
    float tensor_words;  /* likewise, if it keeps them in a tensor memory until its loop ends */
    float element_bytes; /* the narrowest */
    bool is_wide;        /* all of them are */
} sq_products;

static inline const seqtune_product *sq_product_at(const seqtune_counts *counts, size_t at) {
    return (const seqtune_product *)((const char *)counts->products + at * counts->product_stride);
}

sq_products sq_products_of(const seqtune_counts *counts, const sq_gpu *gpu, const sq_constants *c,
                           float warps);
