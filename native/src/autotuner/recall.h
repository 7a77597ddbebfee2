/* For the Python binding, which holds the interpreter's lock and so must never wait for ours. */
#pragma once

#include "seqtune.h"

typedef enum sq_recall {
    SQ_FORGOTTEN = 0, /* the answer is a trial, or is not at hand */
    SQ_SETTLED = 1,   /* more timings of the answer would be kept */
    SQ_COMPLETE = 2   /* they would not */
} sq_recall;

/* choose, if that needs no lock. It counts as a call toward the next re-check. */
sq_recall sq_autotuner_recall(const seqtune_autotuner *autotuner, const int64_t *sizes,
                              size_t size_count, seqtune_decision *decision);
/* The same, but it is no call, and gives the answer even if a re-check is due. */
sq_recall sq_autotuner_peek(const seqtune_autotuner *autotuner, const int64_t *sizes,
                            size_t size_count, seqtune_decision *decision);
