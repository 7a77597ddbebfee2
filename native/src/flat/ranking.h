/* The order of a flat kernel's candidates for given sizes. */
#pragma once

#include "flat/prior.h"

/* `sizes` must outlive the ranking. */
void sq_ranking_start(sq_ranking *ranking, const seqtune_tuner *tuner, const int64_t *sizes);
/* After the last, gives false and leaves `decision` untouched. */
bool sq_ranking_next(sq_ranking *ranking, seqtune_decision *decision);
/* Writes a configuration with the ranking's basis. */
void sq_ranking_write(const sq_ranking *ranking, const int64_t *tunables,
                      seqtune_decision *decision);
/* Has the ranking's scorer, or the estimator, fill in a prior. */
seqtune_status sq_prior_read(const sq_ranking *ranking, sq_prior *prior, seqtune_error *error);
