/* Adding to a history. */
#pragma once

#include "autotuner/history.h"

/* Adds the entry to its case's generation, unless it is known or its trial has all that are kept.
 */
seqtune_status sq_history_add(sq_history *history, sq_entry entry, uint32_t configuration,
                              const int64_t *sizes, seqtune_error *error);
/* Empties the case, if `generation` is later than its own. */
seqtune_status sq_history_reset(sq_history *history, int number, uint32_t generation,
                                seqtune_error *error);
/* Starts the case's next generation, with these two as its first trials. Lasting failures stay. */
seqtune_status sq_case_reopen(sq_history *history, int number, uint32_t first, uint32_t second,
                              seqtune_error *error);
