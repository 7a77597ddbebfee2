/* A flat kernel's search. It times the candidate with the most to gain, by two accounts: a Gaussian
 * prior conditioned on the timings so far, and, as a hedge for what is not Gaussian, what the
 * candidate would have gained in the trained cases that the timings resemble. */
#include "search/strategy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "flat/blind.h"
#include "flat/ranking.h"

#define MAX_OBSERVED 128  /* later successes, and later failures, no longer change the order */
#define BEST_SO_FAR 0.02f /* the log slowdown assumed of the best timing */
#define RESEMBLANCE 0.2f  /* a gap in cost that makes a trained case four times less likely */
#define BLAME 0.95f       /* the share of its gain lost by what has all of a failure's suspects */

typedef struct flat_search {
    sq_ranking ranking; /* the order before the first timing, and after the pool */
    sq_prior prior;
    size_t count, failure_count;
    size_t observed[MAX_OBSERVED], failed[MAX_OBSERVED]; /* candidates that ran, and that did not */
    float logs[MAX_OBSERVED];                            /* of the seconds */
    float pivots[MAX_OBSERVED];                          /* the Cholesky factor's diagonal */
    bool stale;                                          /* `gains` */
    /* Over the pool: */
    float *open; /* 1 if it is legal and was neither proposed nor observed, or else 0 */
    float *variances, *gains, *scratch;
    float *factors; /* [count]: the covariances with each observation, whitened */
} flat_search;

static void destroy(void *state) {
    flat_search *search = state;
    sq_prior_free(&search->prior);
    free(search->variances);
    free(search);
}

static seqtune_status create(const seqtune_tuner *tuner, const int64_t *sizes, void **state,
                             seqtune_error *error) {
    flat_search *search = *state = aligned_alloc(_Alignof(flat_search), sizeof *search);
    if (!search) return sq_no_memory(error);
    memset(search, 0, sizeof *search);
    sq_ranking_start(&search->ranking, tuner, sizes);
    SQ_TRY((sq_is_blind(&search->ranking) ? sq_blind_expect : sq_prior_read)(
        &search->ranking, &search->prior, error));
    size_t pool = search->prior.pool;
    search->variances = malloc(((3 + MAX_OBSERVED) * pool + 1) * sizeof(float));
    if (!search->variances) return sq_no_memory(error);
    search->open = search->prior.legal;
    search->gains = search->variances + pool;
    search->scratch = search->gains + pool;
    search->factors = search->scratch + pool;
    sq_prior_variances(&search->prior, search->variances);
    return SEQTUNE_OK;
}

static void add_scaled(float *restrict sums, const float *restrict row, float scale, size_t count) {
    for (size_t at = 0; at < count; at++) sums[at] += scale * row[at];
}

/* One more row of the Cholesky factor. It does not depend on the time that was seen. */
static void condition_on(flat_search *search, size_t candidate) {
    size_t pool = search->prior.pool;
    float *restrict factor = search->factors + search->count * pool;
    sq_prior_covariances(&search->prior, candidate, factor);
    for (const float *earlier = search->factors; earlier < factor; earlier += pool)
        add_scaled(factor, earlier, -earlier[candidate], pool);
    float pivot = sqrtf(fmaxf(search->variances[candidate], 0) + search->prior.noise);
    for (size_t at = 0; at < pool; at++) {
        factor[at] *= 1 / pivot;
        search->variances[at] -= factor[at] * factor[at];
    }
    search->pivots[search->count] = pivot;
}

static seqtune_status observe(void *state, const seqtune_decision *decision, double seconds,
                              seqtune_error *error) {
    (void)error;
    flat_search *search = state;
    size_t candidate = sq_prior_find(&search->prior, decision->tunables);
    if (candidate == search->prior.pool) return SEQTUNE_OK;
    search->open[candidate] = 0;
    search->stale = true;
    if (seconds > 0 && search->count < MAX_OBSERVED) {
        condition_on(search, candidate);
        search->observed[search->count] = candidate;
        search->logs[search->count++] = (float)log(seconds);
    } else if (seconds < 0 && search->failure_count < MAX_OBSERVED) {
        search->failed[search->failure_count++] = candidate;
    }
    return SEQTUNE_OK;
}

/* Each observation's cost. All of them change whenever there is a new best. */
static void observed_costs(const flat_search *search, float *costs) {
    float best = INFINITY;
    for (size_t at = 0; at < search->count; at++)
        if (search->logs[at] < best) best = search->logs[at];
    for (size_t at = 0; at < search->count; at++)
        costs[at] = fminf(SQ_KNEE * log1pf((search->logs[at] - best + BEST_SO_FAR) / SQ_KNEE), 1);
}

/* The scale follows how surprising the timings were, so an odd machine is explored more. */
static void expect_gains(flat_search *search, const float *costs) {
    const sq_prior *prior = &search->prior;
    float *restrict gains = search->gains, *means = gains;
    memcpy(means, prior->mean, prior->pool * sizeof *means);
    float surprise = 1, best = INFINITY;
    for (size_t at = 0; at < search->count; at++) {
        float step = (costs[at] - means[search->observed[at]]) / search->pivots[at];
        add_scaled(means, search->factors + at * prior->pool, step, prior->pool);
        if (at) surprise += step * step; /* the first only fixes the offset */
        best = fminf(best, costs[at]);
    }
    float scale = 0.7f * surprise / (float)search->count, noise = prior->noise;
    const float *variances = search->variances;
    for (size_t at = 0; at < prior->pool; at++)
        gains[at] = sq_expected_gain(best - means[at], scale * (fabsf(variances[at]) + noise));
}

/* How likely a trained case is to have given these costs, up to an offset. */
static float log_likelihood(const flat_search *search, const float *own, const float *costs) {
    float offset = 0;
    for (size_t at = 0; at < search->count; at++) offset += own[search->observed[at]] - costs[at];
    offset /= (float)search->count;
    double product = 1; /* of at most 128 factors, each below 102 */
    for (size_t at = 0; at < search->count; at++) {
        float gap = (own[search->observed[at]] - costs[at] - offset) * (1 / RESEMBLANCE);
        product *= 1 + gap * gap;
    }
    return -2 * (float)log(product);
}

static void hedge_gains(flat_search *search, const float *costs) {
    const sq_prior *prior = &search->prior;
    float weights[SQ_MAX_NEIGHBOURS], likeliest = -INFINITY, total = 0;
    for (size_t row = 0; row < prior->neighbours; row++) {
        weights[row] = log_likelihood(search, prior->costs + row * prior->pool, costs);
        if (weights[row] > likeliest) likeliest = weights[row];
    }
    for (size_t row = 0; row < prior->neighbours; row++)
        total += weights[row] = expf(fmaxf(weights[row] - likeliest, -30));
    float *restrict gains = search->gains;
    for (size_t row = 0; row < prior->neighbours; row++) {
        const float *own = prior->costs + row * prior->pool;
        float weight = weights[row] / total / 2, best = 1;
        for (size_t at = 0; at < search->count; at++)
            if (own[search->observed[at]] < best) best = own[search->observed[at]];
        for (size_t at = 0; best > 0 && at < prior->pool; at++)
            gains[at] += weight * (best - own[at] + fabsf(best - own[at]));
    }
}

/* A failure says nothing of speed, but it has a cause. The suspects are its values that no success
 * has had, each with the larger ones if it is the largest tried. They share the blame. */
static void blame(flat_search *search, size_t failed) {
    const sq_prior *prior = &search->prior;
    float *restrict shared = memset(search->scratch, 0, prior->pool * sizeof *shared), suspects = 0;
    for (size_t axis = 0; axis < prior->axes; axis++) {
        const float *positions = prior->positions + axis * prior->pool;
        float value = positions[failed], last = prior->axis[axis].slope > 0 ? INFINITY : value;
        bool cleared = false;
        for (size_t at = 0; at < search->count; at++) {
            cleared |= positions[search->observed[at]] == value;
            if (positions[search->observed[at]] > value) last = value;
        }
        if (cleared) continue;
        suspects++;
        for (size_t at = 0; at < prior->pool; at++)
            shared[at] += (float)((positions[at] >= value) & (positions[at] <= last));
    }
    for (size_t at = 0; suspects && at < prior->pool; at++)
        search->gains[at] *= 1 - BLAME / suspects * shared[at];
}

static void update_gains(flat_search *search) {
    if (search->count) {
        float costs[MAX_OBSERVED];
        observed_costs(search, costs);
        expect_gains(search, costs);
        hedge_gains(search, costs);
    } else { /* only failures so far */
        for (size_t at = 0; at < search->prior.pool; at++)
            search->gains[at] = expf(-8 * search->prior.mean[at]);
    }
    for (size_t at = 0; at < search->failure_count; at++) blame(search, search->failed[at]);
    search->stale = false;
}

static uint32_t most_to_gain(flat_search *search) {
    if (!search->count && !search->failure_count) return SQ_NO_CANDIDATE;
    if (search->stale) update_gains(search);
    return sq_prior_highest(&search->prior, search->gains, search->open);
}

static seqtune_status next(void *state, const seqtune_search *owner, seqtune_decision *decision,
                           seqtune_error *error) {
    (void)owner, (void)error;
    flat_search *search = state;
    const sq_prior *prior = &search->prior;
    size_t candidate = most_to_gain(search);
    if (candidate != SQ_NO_CANDIDATE)
        sq_ranking_write(&search->ranking, prior->rows + candidate * prior->width, decision);
    else if (sq_ranking_next(&search->ranking, decision))
        candidate = sq_prior_find(prior, decision->tunables);
    else
        return SEQTUNE_EXHAUSTED;
    if (candidate < prior->pool) search->open[candidate] = 0;
    return SEQTUNE_OK;
}

const sq_strategy sq_flat_strategy = {create, next, observe, destroy};
