/* A flat kernel's [tiling]: the tiles that a configuration stands for, and whether they launch. */
#pragma once

#include "space/kernel.h"

#define SQ_EXACT_UNITS 2     /* as `matrix_units`: only those that keep all of a float32 */
#define SQ_USUAL_THREADS 128 /* of a work-group whose code does not say */

/* A tiling's values for one problem and one configuration. */
typedef struct sq_tiled {
    int64_t sizes[SEQTUNE_MAX_SIZES]; /* the tree kernel's */
    int depth;                        /* how many tiles */
    int64_t blocks[SQ_TILING_DEPTH][SEQTUNE_MAX_LOOPS];
    int64_t keys[SQ_TILING_KEYS];
    int64_t element_bytes;
    unsigned transposed; /* bit i is set if array i is */
    /* Unless the file states `shared_bytes`: those of one stage, and those that are loaded once. */
    bool states_shared_bytes;
    int64_t buffer_bytes, kept_bytes;
    int64_t rows, columns; /* of the first tile's output, if it uses matrix units */
    bool is_tiled_1;
} sq_tiled;

/* The tree kernel's sizes. One that has no positive value counts as 1. */
void sq_tiling_sizes(const sq_flat_tiling *tiling, const sq_scope *scope, int64_t *sizes);
/* SEQTUNE_ILLEGAL, naming the key, if a value is out of its range. */
seqtune_status sq_tiling_evaluate(const sq_kernel *kernel, const sq_scope *scope, sq_tiled *out,
                                  seqtune_error *error);
/* Quicker, if `out` was once filled in with success, and only the tunables have changed since. */
seqtune_status sq_tiling_evaluate_again(const sq_kernel *kernel, const sq_scope *scope,
                                        sq_tiled *out);
/* Of one work-group, on a machine that has a multiprocessor. */
int64_t sq_tiling_shared_bytes(const sq_tiled *tiled, const sq_levels *machine);
/* SEQTUNE_ILLEGAL if a work-group needs more threads or shared memory than a GPU has. */
seqtune_status sq_tiling_launches(const sq_tiled *tiled, const sq_levels *machine,
                                  seqtune_error *error);
/* All that makes a flat kernel's configuration legal: its constraints, and its tiling's launch.
 * With no sizes in `scope`, it judges only what reads none. */
seqtune_status sq_configuration_check(const sq_kernel *kernel, const sq_scope *scope,
                                      const sq_levels *machine, seqtune_error *error);
