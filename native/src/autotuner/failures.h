/* A case's failures. Each belongs to one configuration at exact sizes. A lasting one is also an
 * entry; a passing one is nowhere but here. */
#pragma once

#include "autotuner/history.h"

bool sq_failed_for_good(const sq_history *history, const sq_case *own, uint32_t configuration,
                        const int64_t *sizes);
seqtune_status sq_failure_note(sq_history *history, sq_case *own, sq_trial *trial,
                               const int64_t *sizes, bool lasts, seqtune_error *error);
/* Forgets the passing failures at these sizes: one configuration's, or with SQ_NONE all. */
void sq_failures_pardon(sq_history *history, sq_case *own, uint32_t configuration,
                        const int64_t *sizes);
/* Whether the configuration has a passing failure at any sizes. */
bool sq_failed_in_passing(const sq_history *history, const sq_case *own, uint32_t configuration);
/* Sets each trial's `failed` and `failed_for_good` for these sizes. While another runs, one that
 * keeps failing or was skipped counts as `failed` too. */
void sq_case_focus(const sq_history *history, sq_case *own, const int64_t *sizes);
