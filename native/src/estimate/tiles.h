/* A kernel's tiles as its code has them, whatever the machine's levels are. */
#pragma once

#include "estimate/space.h"
#include "seqtune_estimate.h"

typedef struct sq_tiling {
    int count; /* of tiles */
    /* Outermost first, by the case's loops. Each extent is at least 1, and may exceed its parent's.
     */
    int64_t blocks[SQ_TILING_DEPTH][SEQTUNE_MAX_LOOPS];
    int64_t threads; /* 0 if the code does not say */
    int64_t buffers, splits;
    int64_t shared_bytes; /* on a GPU, if the code states them; or else -1 */
    unsigned transposed;  /* bit i is set if array i's last two axes trade places in memory */
    bool matrix_units, interleaved;
    bool is_exact; /* only matrix units that keep all of a float32 will do */
    bool unrolled; /* on a CPU, the last tile is in registers */
} sq_tiling;

typedef struct sq_estimate {
    float seconds;
    seqtune_limit limit;
} sq_estimate;

sq_estimate sq_cpu_tiling(const sq_nest *one, const sq_tiling *tiling);
