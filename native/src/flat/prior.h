/* What a search expects before any timing. The model's scorer fills it in. */
#pragma once

#include <math.h>

#include "flat/flat.h"

#define SQ_MAX_NEIGHBOURS 48
/* A cost is KNEE * log1p(log slowdown / KNEE): how slow a slow candidate is matters little. */
#define SQ_KNEE 0.5f
/* A time is known only against the others, so all costs share an unknown offset. */
#define SQ_OFFSET_VARIANCE 0.05f

static inline float sq_cost_of_slowdown(float slowdown) {
    return SQ_KNEE * log1pf(slowdown / SQ_KNEE);
}

/* Over a pool of candidates. Neighbours are cases like this one. Arrays have `pool` floats to a
 * row. The costs' covariance is spread * (the neighbours') + smooth * (a kernel over the tunables)
 * + noise * (identity). */
typedef struct sq_prior {
    size_t pool, neighbours, axes;
    size_t width;  /* the kernel's tunables */
    int64_t *rows; /* each candidate's tunables */
    float *legal;  /* 1 if it is permitted at these sizes, or else 0 */
    float spread, smooth, noise;
    float likeness[SQ_MAX_NEIGHBOURS]; /* to this case; the nearest has 1 */
    float *costs;                      /* [neighbours] */
    float *centre;                     /* the neighbours' mean */
    float *mean;                       /* the centre, moved toward the model's scores */
    float *positions;                  /* [axes]: the index of each varying tunable's value */
    struct {
        float jump, slope; /* distance for any change, and for each step of the index */
    } axis[SEQTUNE_MAX_TUNABLES];
} sq_prior;

/* A scorer makes room for the pool, adds its candidates, and then allocates the zeroed arrays. */
seqtune_status sq_prior_reserve(sq_prior *prior, const sq_kernel *kernel, size_t most,
                                seqtune_error *error);
void sq_prior_add(sq_prior *prior, const int64_t *tunables);
seqtune_status sq_prior_allocate(sq_prior *prior, size_t neighbours, seqtune_error *error);
/* Sets the axes and positions from the kernel's [values]. */
void sq_prior_place_by_values(sq_prior *prior, const sq_kernel *kernel);
/* A configuration's place in the pool, or the pool's size. */
size_t sq_prior_find(const sq_prior *prior, const int64_t *tunables);
void sq_prior_free(sq_prior *prior);

/* For a model of a tiling, which can give any configuration's log time at any sizes: */
#define SQ_MOST_TILED_POOL (SQ_MAX_SLOTS + 128)
#define SQ_VARIED 3 /* of the best candidates, whose next values join the pool */
/* Adds the permitted configurations that differ from the one at `place` by a step of one tunable.
 */
void sq_prior_add_next_to(sq_prior *prior, const sq_ranking *ranking, size_t place);
/* Writes the pool's log times at some sizes, up to a constant. */
typedef void sq_log_times(void *context, const sq_prior *prior, const int64_t *sizes, float *logs);
/* Allocates and fills all but the pool, from the log times here and at nearby sizes. */
seqtune_status sq_prior_from_log_times(sq_prior *prior, const sq_ranking *ranking,
                                       sq_log_times *log_times, void *context,
                                       seqtune_error *error);

/* The neighbours' variance among the candidates that might win; more, the fewer they are. */
float sq_prior_typical_variance(const sq_prior *prior);
/* The kernel over the tunables: 1 for `with` itself, and toward 0 for what is far from it. */
void sq_prior_nearness(const sq_prior *prior, size_t with, float *restrict nearness);
/* Both leave out the noise. */
void sq_prior_variances(const sq_prior *prior, float *restrict variances);
void sq_prior_covariances(const sq_prior *prior, size_t with, float *restrict covariances);

/* The expected improvement under Student's t with four degrees of freedom, which needs only a
 * square root. `lead` is the best cost so far, less the expected one. */
static inline float sq_expected_gain(float lead, float variance) {
    float gap = fabsf(lead), root = sqrtf(gap * gap + 4 * variance);
    float tail = 2 * variance * variance / (root * (gap * (gap + root) + 2 * variance));
    return (lead + gap) / 2 + tail;
}

/* The first open candidate of the highest gain, or SQ_NO_CANDIDATE. */
uint32_t sq_prior_highest(const sq_prior *prior, const float *gains, const float *open);
