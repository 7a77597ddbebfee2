/* A kernel with a [tiling] needs no training: the estimator weighs its configurations. */
#pragma once

#include "flat/prior.h"

/* How many bytes sq_estimates_bind needs: a multiple of 64. */
size_t sq_estimates_bytes(const seqtune_model *model);
seqtune_status sq_estimates_bind(seqtune_tuner *tuner, void *memory, seqtune_error *error);

/* Sets the ranking's basis and fills its `estimated`. False, with the basis untouched, if the model
 * does not use estimates, or the arrays overflow at these sizes. */
bool sq_estimates_rank(sq_ranking *ranking);
/* The configuration at a place in that order. */
static inline const int64_t *sq_estimated_at(const sq_estimated *best, size_t place) {
    return best->rows + best->order[place].row * best->width;
}
bool sq_estimated_has(const sq_estimated *best, const int64_t *tunables);

seqtune_status sq_estimates_expect(const sq_ranking *ranking, sq_prior *prior,
                                   seqtune_error *error);
