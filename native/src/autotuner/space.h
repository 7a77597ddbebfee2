/* What an autotuner asks its tuner about the configurations. A flat kernel's sizes may be 0 or
 * negative here, which a tuner's own calls refuse. */
#pragma once

#include "tuner/tuner.h"

/* What a model, or a logarithm, is given for a size that may be 0 or negative. */
static inline int64_t sq_positive_size(int64_t size) {
    return size > 0 ? size : size < 0 && size > INT64_MIN ? -size : 1;
}

/* How many configurations a flat kernel offers, legal or not; 0 for a tree. */
uint32_t sq_space_count(const seqtune_tuner *tuner);
/* The largest power of two that is no larger than a tunable's largest value. */
uint64_t sq_space_alignment(const seqtune_tuner *tuner);
/* sq_tuner_sizes. */
seqtune_status sq_space_sizes(const seqtune_tuner *tuner, const int64_t *given, size_t count,
                              int64_t *sizes, seqtune_error *error);
/* The sizes that a model is asked about in their place. False if they differ. */
bool sq_space_positive(const seqtune_tuner *tuner, const int64_t *sizes, int64_t *positive);
/* decide. The constraints see the sizes as they are. */
seqtune_status sq_space_decide(const seqtune_tuner *tuner, const int64_t *sizes,
                               seqtune_decision *decision, seqtune_error *error);
