/* A flat kernel's [tiling] in batches, for the trainer. */
#pragma once

#include "kernel_api.h"

/* For each row of `sizes` and `tunables`: the tree kernel's sizes, the blocks as [tiles, loops],
 * the keys in the order of space/kernel.h and then element_bytes and the transposed arrays' bits,
 * and whether it launches. A row with a value out of range gives SEQTUNE_ILLEGAL, and its number in
 * `faulty`; if that is NULL, the row is zeroed and does not launch. */
seqtune_status sq_tilings_evaluate(const sq_kernel *kernel, const seqtune_machine *machine,
                                   const int64_t *variants, const int64_t *sizes,
                                   const int64_t *tunables, size_t rows, int64_t *tree_sizes,
                                   int64_t *blocks, int64_t *keys, uint8_t *launches,
                                   size_t *faulty, seqtune_error *error);
/* SEQTUNE_ILLEGAL, with the cause, unless the configuration is legal. */
seqtune_status sq_tiling_check(const sq_kernel *kernel, const seqtune_machine *machine,
                               const int64_t *variants, const int64_t *sizes,
                               const int64_t *tunables, seqtune_error *error);
