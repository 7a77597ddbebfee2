/* What can be said of a flat kernel's configurations with no model and no timings. */
#pragma once

#include <math.h>

#include "flat/prior.h"

static inline bool sq_is_blind(const sq_ranking *ranking) {
    const sq_flat_model *flat = ranking->tuner->model->part;
    return flat->scorer == &sq_declared_scorer && ranking->basis == SEQTUNE_FALLBACK;
}

/* Integers lie on a log scale, which goes on through 0. */
static inline float sq_value_log(int64_t value) {
    return copysignf(log2f(fabsf((float)value) + 0.5f) + 1, (float)value);
}

/* Adds to each of `count` costs what its row of tunables is expected to lose, times `weight`. */
void sq_blind_costs(const sq_kernel *kernel, const int64_t *rows, size_t count, float weight,
                    float *costs);

/* As sq_prior_read, for a search: a pool from all over the space, with those costs. */
seqtune_status sq_blind_expect(const sq_ranking *ranking, sq_prior *prior, seqtune_error *error);

/* Legal configurations from all over the space, however it is listed. It starts with the rest zero.
 */
typedef struct sq_sampler {
    const seqtune_tuner *tuner;
    const int64_t *sizes;
    uint32_t seed;  /* the same one gives the same order */
    uint32_t drawn; /* legal or not */
    uint64_t stride;
} sq_sampler;

/* Gives each once, and then false. Also false once `most_drawn` were looked at. */
bool sq_sampler_next(sq_sampler *sampler, uint32_t most_drawn, int64_t *tunables);
