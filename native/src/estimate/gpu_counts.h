/* Counts what a work-group of a tiled loop nest does.
 *
 * It runs its reduction in steps. In each, it copies a block of the inputs to shared memory, from
 * where its threads load them into registers. Code with no shared memory reads through the L1. */
#pragma once

#include "estimate/gpu_launch.h"
#include "seqtune_estimate.h"

#define SQ_NEST_PRODUCTS 2

/* `counts` points to `products`, which has room for SQ_NEST_PRODUCTS. */
void sq_launch_count(const sq_nest *one, const sq_launch *launch, seqtune_counts *counts,
                     seqtune_product *products);
