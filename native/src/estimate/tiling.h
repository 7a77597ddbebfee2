/* The time of a flat kernel's configuration, from its tiling, on a GPU or a CPU. */
#pragma once

#include "estimate/tiles.h"
#include "space/tiling.h"

#define SQ_NEVER 1e30f /* seconds; no estimate is longer */

/* For `flat`'s tiling, with `flat`'s variants. */
seqtune_status sq_tiling_space_init(sq_space *space, const sq_kernel *flat,
                                    const sq_levels *machine, const int64_t *variants,
                                    seqtune_error *error);
/* Whether a tiling that does not say keeps its last tile in a CPU's registers: if it has several,
 * and the last is always small. */
bool sq_tiling_unrolls(const sq_kernel *flat, const int64_t *variants);
/* What the tiling says; or else `unrolls`, unless a loop that no tile cuts makes this one large. */
bool sq_is_unrolled(const sq_kernel *tree, const sq_tiled *tiled, bool unrolls);
/* A tiling's tiles need not fit the machine's levels, as a tree kernel's blocks must. */
void sq_space_ignore_capacities(sq_space *space);
/* `sizes` are the tree kernel's, and must outlive it. False if they overflow. */
bool sq_tiling_nest_init(sq_nest *one, const sq_space *space, const int64_t *sizes);
/* Finite, even for what cannot launch. It changes `one` if other loops than before have a single
 * point. */
sq_estimate sq_tiled_estimate(sq_nest *one, const sq_tiled *tiled);
