/* The cost model on tilings, in batches. */
#pragma once

#include <stdbool.h>

#include "seqtune_estimate.h"
#include "tree_api.h"

#define SQ_MAX_TILES 4

/* Each array has `count` rows. A row of `blocks` has `depth` tiles, each with every loop. */
typedef struct sq_tiles {
    size_t count, depth;
    const int64_t *sizes, *blocks;
    const int64_t *threads, *buffers, *matrix_units, *interleaved, *element_bytes, *splits;
    const int64_t *unrolled, *shared_bytes, *transposed;
} sq_tiles;

/* `factors` has a row for each of `trials`, which is at least 1, and so has `seconds`: the time of
 * each row of tiles, which is finite. `limits` are the last trial's. Rows with the same sizes are
 * quicker side by side. */
seqtune_status sq_tiles_cost(const sq_space *space, const sq_tiles *tiles, const double *factors,
                             size_t trials, double *seconds, uint8_t *limits, seqtune_error *error);
/* Likewise for `count` launches on a GPU. */
void sq_counts_cost(const seqtune_counts *counts, size_t count, const seqtune_machine *machine,
                    const double *factors, size_t trials, double *seconds);

/* Of one thread, under a legal mapping. Writes nothing on a machine with no multiprocessors. */
void sq_mapping_registers(const sq_space *space, const int64_t *sizes, const int64_t *mapping,
                          float *registers, bool *spills);

/* The value of the constant that sq_constant_name names. */
double sq_constant_value(size_t index);
/* The GPU's constants are the last ones, from this index on. */
size_t sq_first_gpu_constant(void);
