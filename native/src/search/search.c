/* A search's bookkeeping: what was asked for, what was told, and which was best. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "search/seen.h"
#include "search/strategy.h"

typedef struct timing {
    size_t decision; /* its number in `seen` */
    double seconds;
} timing;

struct seqtune_search {
    seqtune_tuner *tuner;
    int64_t sizes[SEQTUNE_MAX_SIZES];
    seqtune_decision first; /* decide's answer */
    const sq_strategy *strategy;
    void *state;
    sq_seen seen;
    timing *timings;
    size_t count, capacity;
    bool has_failures;
    timing best; /* its seconds are infinite before the first success */
};

static seqtune_status start(seqtune_search *search, const int64_t *sizes, seqtune_error *error) {
    const seqtune_tuner *tuner = search->tuner;
    memcpy(search->sizes, sizes, (size_t)tuner->model->kernel.size_count * sizeof *sizes);
    search->first.size = sizeof search->first;
    SQ_TRY(tuner->model->form->decide(tuner, search->sizes, &search->first, error));
    sq_seen_init(&search->seen, &search->first);
    search->best.seconds = INFINITY;
    search->strategy = tuner->model->kernel.loop_count ? &sq_tree_strategy : &sq_flat_strategy;
    return search->strategy->create(tuner, search->sizes, &search->state, error);
}

seqtune_status seqtune_search_create(const seqtune_tuner *tuner, const int64_t *sizes,
                                     size_t size_count, seqtune_search **out,
                                     seqtune_error *error) {
    if (!tuner || !out) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the tuner or `out` is NULL");
    int64_t ordered[SEQTUNE_MAX_SIZES];
    SQ_TRY(sq_tuner_sizes(tuner, sizes, size_count, ordered, error));
    return sq_search_create(tuner, ordered, out, error);
}

seqtune_status sq_search_create(const seqtune_tuner *tuner, const int64_t *sizes,
                                seqtune_search **out, seqtune_error *error) {
    seqtune_search *search = calloc(1, sizeof *search);
    if (!search) return sq_no_memory(error);
    search->tuner = sq_tuner_retain(tuner);
    seqtune_status status = start(search, sizes, error);
    if (status == SEQTUNE_OK)
        *out = search;
    else
        seqtune_search_free(search);
    return status;
}

void seqtune_search_free(seqtune_search *search) {
    if (!search) return;
    if (search->state) search->strategy->free(search->state);
    sq_seen_free(&search->seen);
    free(search->timings);
    seqtune_tuner_free(search->tuner);
    free(search);
}

bool sq_search_seen(const seqtune_search *search, const seqtune_decision *decision) {
    return sq_seen_find(&search->seen, decision) != SQ_UNSEEN;
}

static seqtune_status usable(const seqtune_search *search, const seqtune_decision *decision,
                             seqtune_error *error) {
    if (!search) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the search is NULL");
    return sq_decision_usable(decision, error);
}

seqtune_status seqtune_search_ask(seqtune_search *search, seqtune_decision *decision,
                                  seqtune_error *error) {
    SQ_TRY(usable(search, decision, error));
    if (!sq_seen_reserve(&search->seen)) return sq_no_memory(error);
    seqtune_decision next;
    next.size = sizeof next;
    sq_decision_copy(&next, &search->first);
    while (sq_search_seen(search, &next) ||
           sq_tuner_check(search->tuner, search->sizes, &next, NULL) != SEQTUNE_OK) {
        seqtune_status status = search->strategy->next(search->state, search, &next, error);
        if (status == SEQTUNE_EXHAUSTED)
            return sq_fail(error, status, "the search has nothing left to try");
        SQ_TRY(status);
    }
    sq_seen_add(&search->seen, &next);
    sq_decision_copy(decision, &next);
    return SEQTUNE_OK;
}

static bool reserve_timing(seqtune_search *search) {
    if (search->count < search->capacity) return true;
    size_t capacity = search->capacity ? 2 * search->capacity : 32;
    timing *timings = realloc(search->timings, capacity * sizeof *timings);
    if (timings) search->timings = timings, search->capacity = capacity;
    return timings != NULL;
}

static bool has_failed(const seqtune_search *search, size_t decision) {
    for (size_t at = 0; search->has_failures && at < search->count; at++)
        if (search->timings[at].decision == decision && search->timings[at].seconds < 0)
            return true;
    return false;
}

/* A strategy cannot take back a success, so when the best fails a new one is told everything. */
static seqtune_status restart_without_best(seqtune_search *search, seqtune_error *error) {
    void *state = NULL;
    timing best = {.seconds = INFINITY};
    seqtune_decision decision;
    decision.size = sizeof decision;
    seqtune_status status = search->strategy->create(search->tuner, search->sizes, &state, error);
    for (size_t at = 0; !status && at < search->count; at++) {
        timing told = search->timings[at];
        if (told.decision == search->best.decision || has_failed(search, told.decision))
            told.seconds = SEQTUNE_UNKNOWN;
        if (told.seconds > 0 && told.seconds < best.seconds) best = told;
        sq_seen_get(&search->seen, told.decision, &decision);
        status = search->strategy->observe(state, &decision, told.seconds, error);
    }
    void *unused = status ? state : search->state;
    if (unused) search->strategy->free(unused);
    if (!status) search->state = state, search->best = best;
    return status;
}

/* A configuration that failed once has failed, however its repeats went. */
static seqtune_status record(seqtune_search *search, const seqtune_decision *decision,
                             double seconds, seqtune_error *error) {
    SQ_TRY(usable(search, decision, error));
    SQ_TRY(sq_tuner_check(search->tuner, search->sizes, decision, error));
    if (!sq_seen_reserve(&search->seen) || !reserve_timing(search)) return sq_no_memory(error);
    size_t number = sq_seen_find(&search->seen, decision);
    bool failed_before = number != SQ_UNSEEN && has_failed(search, number);
    if (seconds < 0 && isfinite(search->best.seconds) && number == search->best.decision)
        SQ_TRY(restart_without_best(search, error));
    else if (!failed_before)
        SQ_TRY(search->strategy->observe(search->state, decision, seconds, error));
    timing told = {sq_seen_add(&search->seen, decision), seconds};
    search->timings[search->count++] = told;
    search->has_failures |= seconds < 0;
    if (!failed_before && seconds > 0 && seconds < search->best.seconds) search->best = told;
    return SEQTUNE_OK;
}

seqtune_status sq_seconds_usable(double seconds, seqtune_error *error) {
    if (seconds > 0 && isfinite(seconds)) return SEQTUNE_OK;
    const char *fault = isnan(seconds) ? "not a number"
                        : seconds == 0 ? "zero"
                        : seconds < 0  ? "negative"
                                       : "infinite";
    return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                   "the time is %s (%g); it must be a positive, finite number of seconds", fault,
                   seconds);
}

seqtune_status seqtune_search_tell(seqtune_search *search, const seqtune_decision *decision,
                                   double seconds, seqtune_error *error) {
    SQ_TRY(sq_seconds_usable(seconds, error));
    return record(search, decision, seconds, error);
}

seqtune_status seqtune_search_tell_failure(seqtune_search *search, const seqtune_decision *decision,
                                           seqtune_error *error) {
    return record(search, decision, SEQTUNE_UNKNOWN, error);
}

static void give(const seqtune_search *search, timing told, seqtune_decision *decision,
                 double *seconds) {
    sq_seen_get(&search->seen, told.decision, decision);
    if (seconds) *seconds = told.seconds;
}

seqtune_status seqtune_search_best(const seqtune_search *search, seqtune_decision *decision,
                                   double *seconds, seqtune_error *error) {
    SQ_TRY(usable(search, decision, error));
    if (isinf(search->best.seconds))
        return sq_fail(error, SEQTUNE_EXHAUSTED, "the search has not been told of any success");
    give(search, search->best, decision, seconds);
    return SEQTUNE_OK;
}

size_t seqtune_search_count(const seqtune_search *search) { return search ? search->count : 0; }

seqtune_status seqtune_search_timing(const seqtune_search *search, size_t index,
                                     seqtune_decision *decision, double *seconds,
                                     seqtune_error *error) {
    SQ_TRY(usable(search, decision, error));
    if (index >= search->count)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "there is no timing %zu: %zu were told", index,
                       search->count);
    give(search, search->timings[index], decision, seconds);
    return SEQTUNE_OK;
}
