/* A flat kernel's [tiling]: the tiles that a configuration stands for, and whether they launch. */
#pragma once

#include "space/kernel.h"

/* A tiling's values for one problem and one configuration. */
typedef struct sq_tiled {
    int64_t sizes[SEQTUNE_MAX_SIZES]; /* the tree kernel's */
    int depth;                        /* how many tiles */
    int64_t blocks[SQ_TILING_DEPTH][SEQTUNE_MAX_LOOPS];
    int64_t keys[SQ_TILING_KEYS];
    int64_t element_bytes;
    int64_t last_stage_bytes; /* what the pipeline's last stage would add to the shared bytes */
} sq_tiled;

/* The innermost multiprocessor, or NULL on a CPU. */
const seqtune_level *sq_multiprocessor(const sq_levels *machine);
/* The tree kernel's sizes. One that has no positive value counts as 1. */
void sq_tiling_sizes(const sq_flat_tiling *tiling, const sq_scope *scope, int64_t *sizes);
/* SEQTUNE_ILLEGAL, naming the key, if a value is out of its range. */
seqtune_status sq_tiling_evaluate(const sq_kernel *kernel, const sq_scope *scope, sq_tiled *out,
                                  seqtune_error *error);
/* SEQTUNE_ILLEGAL if a work-group needs more threads or shared memory than a GPU has. */
seqtune_status sq_tiling_launches(const sq_tiled *tiled, const sq_levels *machine,
                                  seqtune_error *error);
/* All that makes a flat kernel's configuration legal: its constraints, and its tiling's launch.
 * With no sizes in `scope`, it judges only what reads none. */
seqtune_status sq_configuration_check(const sq_kernel *kernel, const sq_scope *scope,
                                      const sq_levels *machine, seqtune_error *error);
