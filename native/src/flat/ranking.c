/* In a fallback the default comes first. Then come the slots by score, or the best by estimate, and
 * then the rest. */
#include "flat/ranking.h"

#include <math.h>

#include "flat/estimates.h"
#include "flat/offer.h"

static bool starts_with_default(const sq_ranking *ranking) {
    return ranking->basis == SEQTUNE_FALLBACK && ranking->tuner->model->kernel.has_default;
}

void sq_ranking_start(sq_ranking *ranking, const seqtune_tuner *tuner, const int64_t *sizes) {
    ranking->tuner = tuner;
    ranking->sizes = sizes;
    ranking->rest = 0;
    ((const sq_flat_model *)tuner->model->part)->scorer->score(ranking);
    ranking->turn = starts_with_default(ranking) ? SQ_DEFAULT_TURN : SQ_LEADING_TURN;
}

void sq_ranking_write(const sq_ranking *ranking, const int64_t *tunables,
                      seqtune_decision *decision) {
    decision->basis = (int32_t)ranking->basis;
    decision->tunable_count = ranking->tuner->model->kernel.tunable_count;
    decision->step_count = 0;
    memcpy(decision->tunables, tunables, (size_t)decision->tunable_count * sizeof *tunables);
}

static bool take_best_slot(sq_ranking *ranking, size_t count, int64_t *tunables) {
    const seqtune_tuner *tuner = ranking->tuner;
    for (int32_t none = sq_slot_key(INFINITY, 0);;) {
        int32_t least = sq_least_key(ranking->keys, count, none);
        if (least == none) return false;
        int32_t slot = least & (SQ_MAX_SLOTS - 1);
        ranking->keys[slot] = INT32_MAX;
        uint32_t holder = ((const sq_flat_tuner *)tuner->part)->holders[slot];
        if (holder == SQ_NO_CANDIDATE) continue;
        sq_flat_tunables(tuner, holder, tunables);
        if (!((const sq_flat_model *)tuner->model->part)->reads_sizes ||
            sq_flat_permits(tuner, ranking->sizes, tunables))
            return true;
    }
}

static bool had_its_turn(const sq_ranking *ranking, uint32_t candidate, const int64_t *tunables) {
    const sq_flat_tuner *bound = ranking->tuner->part;
    if (ranking->basis == SEQTUNE_ESTIMATED) return sq_estimated_has(&ranking->estimated, tunables);
    bool had = false;
    for (size_t slot = 0; slot < bound->slot_count; slot++)
        had |= (bound->holders[slot] == candidate) & (ranking->keys[slot] == INT32_MAX);
    return had;
}

static bool take_unscored(sq_ranking *ranking, int64_t *tunables) {
    const sq_flat_tuner *bound = ranking->tuner->part;
    while (ranking->rest < bound->offered_count) {
        uint32_t candidate = sq_offer_at(ranking->tuner, ranking->sizes, ranking->rest++, tunables);
        if (candidate != SQ_NO_CANDIDATE && !had_its_turn(ranking, candidate, tunables))
            return true;
    }
    return false;
}

static bool take_estimated(sq_ranking *ranking, int64_t *tunables) {
    sq_estimated *best = &ranking->estimated;
    if (best->given == best->count) return best->count && take_unscored(ranking, tunables);
    memcpy(tunables, sq_estimated_at(best, best->given++), best->width * sizeof *tunables);
    return true;
}

static bool take_next(sq_ranking *ranking, int64_t *tunables) {
    const sq_flat_model *flat = ranking->tuner->model->part;
    const sq_flat_tuner *bound = ranking->tuner->part;
    if (ranking->basis == SEQTUNE_ESTIMATED) return take_estimated(ranking, tunables);
    if (ranking->turn == SQ_LEADING_TURN) {
        if (take_best_slot(ranking, bound->leading, tunables)) return true;
        if (bound->leading < bound->slot_count) flat->scorer->score_trailing(ranking);
        ranking->turn = SQ_TRAILING_TURN;
    }
    if (ranking->turn == SQ_TRAILING_TURN) {
        if (take_best_slot(ranking, bound->slot_count, tunables)) return true;
        ranking->turn = SQ_UNSCORED_TURN;
    }
    return take_unscored(ranking, tunables);
}

bool sq_ranking_next(sq_ranking *ranking, seqtune_decision *decision) {
    const sq_kernel *kernel = &ranking->tuner->model->kernel;
    int64_t tunables[SEQTUNE_MAX_TUNABLES];
    size_t bytes = (size_t)kernel->tunable_count * sizeof *tunables;
    if (ranking->turn == SQ_DEFAULT_TURN) {
        ranking->turn = SQ_LEADING_TURN;
        if (sq_flat_permits(ranking->tuner, ranking->sizes, kernel->default_tunables))
            return sq_ranking_write(ranking, kernel->default_tunables, decision), true;
    }
    do {
        if (!take_next(ranking, tunables)) return false;
    } while (starts_with_default(ranking) && !memcmp(tunables, kernel->default_tunables, bytes));
    sq_ranking_write(ranking, tunables, decision);
    return true;
}

seqtune_status sq_prior_read(const sq_ranking *ranking, sq_prior *prior, seqtune_error *error) {
    const sq_flat_model *flat = ranking->tuner->model->part;
    if (ranking->basis == SEQTUNE_ESTIMATED) return sq_estimates_expect(ranking, prior, error);
    return flat->scorer->expect(ranking, prior, error);
}
