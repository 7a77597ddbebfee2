/* The feature set "tiled-2" in batches, for the trainer. The tuner may be a declared model's. */
#pragma once

#include "seqtune.h"

/* flat/tiled/ gives the meanings. */
typedef struct sq_tiled_widths {
    size_t cases, context, configuration, traits, vector, terms, tile, most_probes;
} sq_tiled_widths;

sq_tiled_widths sq_tiled_widths_of(const seqtune_tuner *tuner);
/* Whether the tiling mentions a tunable. */
int sq_tiled_mentions(const seqtune_tuner *tuner, int tunable);
void sq_tiled_context(const seqtune_tuner *tuner, float *inputs);
/* `extents` has SEQTUNE_MAX_LOOPS floats to a row. */
void sq_tiled_cases(const seqtune_tuner *tuner, const int64_t *sizes, size_t rows, float *inputs,
                    float *extents);
/* `sizes` is one row. A configuration whose tiling has no value there leaves its outputs alone. */
void sq_tiled_configurations(const seqtune_tuner *tuner, const int64_t *sizes,
                             const int64_t *tunables, size_t rows, float *inputs, float *tiles);
/* `terms` is [terms, cases, configurations]. */
void sq_tiled_terms(const seqtune_tuner *tuner, const float *extents, size_t cases,
                    const float *tiles, size_t configurations, float *terms);
