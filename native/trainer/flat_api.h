/* The feature set "flat-1" in batches, for the trainer. */
#ifndef SQ_FLAT_API_H
#define SQ_FLAT_API_H

#include "seqtune.h"

size_t sq_flat_fact_count(void);
/* With no machine, every fact is unknown. */
void sq_flat_facts(const seqtune_machine *machine, float *facts);

/* One input, held between `low` and `high`, for each row of `sizes`, `contexts` and `trained`.
 * Returns 0, or 1 if there is no such kind. */
int sq_flat_input(const char *kind, uint32_t a, uint32_t b, float low, float high,
                  const int64_t *sizes, int size_count, const float *contexts, size_t context_width,
                  const int64_t *trained, size_t rows, float *values);

#endif
