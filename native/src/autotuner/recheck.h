/* A settled case's re-checks. `share` is the part of its time that they may take, and is positive.
 */
#pragma once

#include "autotuner/history.h"

/* Counts a call whose settled answer is `answer`. Returns the configuration to time in it, or
 * SQ_NONE. The case is focused on the call's sizes. */
uint32_t sq_recheck_next(const sq_history *history, sq_case *own, const sq_trial *answer,
                         float share);
static inline bool sq_recheck_awaits(const sq_case *own, uint32_t configuration) {
    return own->recheck.started && own->recheck.asked == configuration && configuration != SQ_NONE;
}
/* The timing that it awaits; INFINITY for a failure. Returns a configuration that has proved faster
 * than the incumbent, or SQ_NONE. */
uint32_t sq_recheck_record(sq_history *history, sq_case *own, float log_time);
