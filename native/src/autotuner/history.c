#include "autotuner/history.h"

#include <stdlib.h>
#include <string.h>

/* Holds the exponents near 1 as firmly as one pair of repeats whose sizes differ by 4%. */
#define EXPONENT_RIDGE 0.002f

void sq_history_init(sq_history *history, const seqtune_tuner *tuner) {
    const sq_kernel *kernel = &tuner->model->kernel;
    history->tuner = sq_tuner_retain(tuner);
    history->size_count = (size_t)kernel->size_count;
    history->offered = sq_space_count(tuner);
    history->alignment = sq_space_alignment(tuner);
    seqtune_decision shape = {.tunable_count = kernel->tunable_count,
                              .step_count = kernel->loop_count ? tuner->machine.count - 1 : 0};
    sq_seen_init(&history->configurations, &shape);
    for (size_t at = 0; at < history->size_count; at++) {
        history->exponents[at] = 1;
        history->gram[at][at] = history->moments[at] = EXPONENT_RIDGE;
    }
}

void sq_history_free(sq_history *history) {
    for (size_t at = 0; at < history->case_count; at++) {
        free(history->cases[at]->trials);
        free(history->cases[at]->failures);
        free(history->cases[at]);
    }
    free(history->cases);
    free(history->case_logs);
    free(history->entries);
    free(history->entry_sizes);
    free(history->first_runs);
    sq_seen_free(&history->configurations);
    seqtune_tuner_free(history->tuner);
}

/* `array` is the address of a pointer. A kernel may have no sizes, so `bytes` may be 0. */
static bool resize(void *array, size_t bytes) {
    void *grown;
    memcpy(&grown, array, sizeof grown);
    grown = realloc(grown, bytes + 1);
    if (grown) memcpy(array, &grown, sizeof grown);
    return grown != NULL;
}

seqtune_status sq_history_configuration(sq_history *history, const seqtune_decision *decision,
                                        uint32_t *number, seqtune_error *error) {
    sq_seen *known = &history->configurations;
    if (!sq_seen_reserve(known)) return sq_no_memory(error);
    size_t had = history->first_run_capacity;
    if (had < known->capacity) {
        if (!resize(&history->first_runs, known->capacity)) return sq_no_memory(error);
        memset(history->first_runs + had, 0, known->capacity - had);
        history->first_run_capacity = known->capacity;
    }
    *number = (uint32_t)sq_seen_add(known, decision);
    return SEQTUNE_OK;
}

void sq_history_logs(const sq_history *history, const int64_t *sizes, float *logs) {
    for (size_t at = 0; at < history->size_count; at++) logs[at] = sq_size_log(sizes[at]);
}

int sq_history_case(const sq_history *history, const int64_t *sizes) {
    size_t count = history->size_count;
    float first = count ? sq_size_log(sizes[0]) : 0;
    for (size_t at = history->case_count; at--;)
        if ((!count || history->case_logs[at * count] == first) &&
            !memcmp(history->cases[at]->sizes, sizes, count * sizeof *sizes))
            return (int)at;
    return -1;
}

static seqtune_status full(const char *what, int most, seqtune_error *error) {
    return sq_fail(error, SEQTUNE_PAST_LIMIT, "the autotuner is full: it holds %d %s", most, what);
}

seqtune_status sq_history_open_case(sq_history *history, const int64_t *sizes, int *number,
                                    seqtune_error *error) {
    size_t count = history->size_count;
    if (history->case_count == SQ_MAX_CASES) return full("cases", SQ_MAX_CASES, error);
    if (history->case_count == history->case_capacity) {
        size_t capacity = history->case_capacity ? 2 * history->case_capacity : 16;
        if (!resize(&history->cases, capacity * sizeof *history->cases) ||
            !resize(&history->case_logs, capacity * count * sizeof(float)))
            return sq_no_memory(error);
        history->case_capacity = capacity;
    }
    sq_case *own = calloc(1, sizeof *own + count * sizeof *sizes);
    if (!own) return sq_no_memory(error);
    own->planned = own->replacement = SQ_NONE;
    memcpy(own->sizes, sizes, count * sizeof *sizes);
    sq_history_logs(history, sizes, history->case_logs + history->case_count * count);
    history->cases[history->case_count] = own;
    *number = (int)history->case_count++;
    return SEQTUNE_OK;
}

sq_trial *sq_case_trial(const sq_case *own, uint32_t configuration) {
    for (uint32_t at = 0; at < own->trial_count; at++)
        if (own->trials[at].configuration == configuration) return &own->trials[at];
    return NULL;
}

seqtune_status sq_history_room(const sq_history *history, const sq_case *own,
                               seqtune_error *error) {
    if (own->trial_count == SQ_MAX_TRIALS) return full("trials of a case", SQ_MAX_TRIALS, error);
    return sq_counted_entries(history) == SQ_MAX_ENTRIES ? full("lines", SQ_MAX_ENTRIES, error)
                                                         : SEQTUNE_OK;
}

seqtune_status sq_history_trial(sq_history *history, sq_case *own, uint32_t configuration,
                                sq_trial **trial, seqtune_error *error) {
    if ((*trial = sq_case_trial(own, configuration))) return SEQTUNE_OK;
    SQ_TRY(sq_history_room(history, own, error));
    if (!resize(&own->trials, (own->trial_count + 1) * sizeof *own->trials))
        return sq_no_memory(error);
    seqtune_decision decision;
    decision.size = sizeof decision;
    sq_seen_get(&history->configurations, configuration, &decision);
    bool legal = sq_tuner_check(history->tuner, own->sizes, &decision, NULL) == SEQTUNE_OK;
    *trial = &own->trials[own->trial_count++];
    **trial = (sq_trial){configuration, (uint32_t)history->entry_count, .legal = legal};
    (*trial)->lost_nearby = own->planned == configuration && own->planned_lost_nearby;
    own->planned = SQ_NONE, own->planned_lost_nearby = false;
    return SEQTUNE_OK;
}

seqtune_status sq_history_reserve(sq_history *history, seqtune_error *error) {
    if (sq_counted_entries(history) == SQ_MAX_ENTRIES) return full("lines", SQ_MAX_ENTRIES, error);
    if (history->entry_count < history->entry_capacity) return SEQTUNE_OK;
    size_t capacity = history->entry_capacity ? 2 * history->entry_capacity : 64;
    if (!resize(&history->entries, capacity * sizeof *history->entries) ||
        !resize(&history->entry_sizes, capacity * history->size_count * sizeof(int64_t)))
        return sq_no_memory(error);
    history->entry_capacity = capacity;
    return SEQTUNE_OK;
}
