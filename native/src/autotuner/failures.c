/* A failure is a word, and then its sizes. The word is twice the configuration, plus 1 if it lasts.
 */
#include "autotuner/failures.h"

#include <stdlib.h>
#include <string.h>

#include "autotuner/race.h"

/* Failures in a row after which a trial is left to the re-checks. Sizes may never repeat, and then
 * one that can never run would be tried at each. */
#define ENOUGH_MISSES 3
#define MAX_PASSING (2 * SQ_MAX_TRIALS) /* beyond which a case forgets its oldest */

static int64_t *failure_at(const sq_history *history, int64_t *failures, size_t at) {
    return failures + at * (history->size_count + 1);
}

static uint32_t configuration_of(const int64_t *failure) { return (uint32_t)(*failure / 2); }
static bool is_lasting(const int64_t *failure) { return *failure % 2; }

static bool is_at(const sq_history *history, const int64_t *failure, const int64_t *sizes) {
    return !memcmp(failure + 1, sizes, history->size_count * sizeof *sizes);
}

/* The first of that configuration and kind, at these sizes or with NULL at any; or NULL. */
static int64_t *find(const sq_history *history, const sq_case *own, uint32_t configuration,
                     const int64_t *sizes, bool lasts) {
    for (size_t at = 0; at < own->failure_count; at++) {
        int64_t *failure = failure_at(history, own->failures, at);
        if (is_lasting(failure) == lasts &&
            (configuration == SQ_NONE || configuration_of(failure) == configuration) &&
            (!sizes || is_at(history, failure, sizes)))
            return failure;
    }
    return NULL;
}

bool sq_failed_for_good(const sq_history *history, const sq_case *own, uint32_t configuration,
                        const int64_t *sizes) {
    return find(history, own, configuration, sizes, true);
}

bool sq_failed_in_passing(const sq_history *history, const sq_case *own, uint32_t configuration) {
    return own->passing_count && find(history, own, configuration, NULL, false);
}

static void remove_passing(sq_history *history, sq_case *own, int64_t *failure) {
    const int64_t *next = failure_at(history, failure, 1);
    const int64_t *end = failure_at(history, own->failures, own->failure_count--);
    memmove(failure, next, (size_t)(end - next) * sizeof *next);
    own->passing_count--, history->is_upset = true;
}

void sq_failures_pardon(sq_history *history, sq_case *own, uint32_t configuration,
                        const int64_t *sizes) {
    for (int64_t *failure;
         own->passing_count && (failure = find(history, own, configuration, sizes, false));)
        remove_passing(history, own, failure);
}

/* Then the sizes are at fault, and not the configurations. */
static void excuse_if_all_failed(const sq_history *history, sq_case *own, const int64_t *sizes) {
    size_t count = 0;
    for (size_t at = 0; at < own->failure_count; at++)
        count += is_at(history, failure_at(history, own->failures, at), sizes);
    if (count < sq_race_tried(own)) return;
    for (sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++)
        trial->misses = trial->misses && !sq_trial_runs(trial);
}

seqtune_status sq_failure_note(sq_history *history, sq_case *own, sq_trial *trial,
                               const int64_t *sizes, bool lasts, seqtune_error *error) {
    size_t bytes = history->size_count * sizeof *sizes;
    int64_t *grown = realloc(own->failures, (own->failure_count + 1) * (sizeof *sizes + bytes));
    if (!grown) return sq_no_memory(error);
    own->failures = grown;
    sq_failures_pardon(history, own, trial->configuration, sizes); /* this one takes its place */
    if (own->passing_count == MAX_PASSING)
        remove_passing(history, own, find(history, own, SQ_NONE, NULL, false));
    int64_t *failure = failure_at(history, own->failures, own->failure_count++);
    *failure = 2 * (int64_t)trial->configuration + lasts;
    memcpy(failure + 1, sizes, bytes);
    own->passing_count += !lasts;
    trial->misses += trial->misses < UINT8_MAX, trial->skipped = false;
    excuse_if_all_failed(history, own, sizes);
    history->is_upset = true;
    return SEQTUNE_OK;
}

void sq_case_focus(const sq_history *history, sq_case *own, const int64_t *sizes) {
    sq_trial *trials = own->trials;
    for (size_t at = 0; at < own->trial_count; at++)
        trials[at].failed = trials[at].failed_for_good = false;

    for (size_t at = 0; at < own->failure_count; at++) {
        const int64_t *failure = failure_at(history, own->failures, at);
        if (!is_at(history, failure, sizes)) continue;
        sq_trial *trial = sq_case_trial(own, configuration_of(failure));
        trial->failed = true, trial->failed_for_good |= is_lasting(failure);
    }
    bool another_runs = false;
    for (size_t at = 0; at < own->trial_count; at++)
        another_runs |= sq_trial_usable(&trials[at]) && sq_trial_runs(&trials[at]) &&
                        (trials[at].round || trials[at].misses < ENOUGH_MISSES);
    for (size_t at = 0; another_runs && at < own->trial_count; at++)
        trials[at].failed |=
            (!trials[at].round && trials[at].misses >= ENOUGH_MISSES) || trials[at].skipped;
}
