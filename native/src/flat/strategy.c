#include "search/strategy.h"

#include <stdlib.h>

#include "flat/flat.h"

static seqtune_status create(const seqtune_tuner *tuner, const int64_t *sizes, void **state,
                             seqtune_error *error) {
    if (!(*state = aligned_alloc(64, sizeof(sq_ranking)))) return sq_no_memory(error);
    sq_ranking_start(*state, tuner, sizes);
    return SEQTUNE_OK;
}

static seqtune_status next(void *state, const seqtune_search *search, seqtune_decision *decision,
                           seqtune_error *error) {
    (void)search, (void)error;
    return sq_ranking_next(state, decision) == SQ_NO_CANDIDATE ? SEQTUNE_EXHAUSTED : SEQTUNE_OK;
}

static seqtune_status observe(void *state, const seqtune_decision *decision, double seconds,
                              seqtune_error *error) {
    (void)state, (void)decision, (void)seconds, (void)error;
    return SEQTUNE_OK;
}

const sq_strategy sq_flat_strategy = {create, next, observe, free};
