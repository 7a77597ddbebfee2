#include "flat/blind.h"

#include "flat/offer.h"
#include "flat/ranking.h"

/* Costs, as in prior.h, for each tunable. autotuner/settings.h says how they were chosen. */
#define EDGE_COST 0.015f     /* at an end of its range, which a user sets wide to be safe */
#define ODD_VALUE_COST 0.08f /* if it is no power of two, as lanes and cache lines are */

#define POOL 4096 /* candidates that a search reasons about */
/* The variance of a cost, and of a timing's noise. */
#define VARIANCE 0.06f
#define NOISE 0.003f

void sq_blind_costs(const sq_kernel *kernel, const int64_t *rows, size_t count, float weight,
                    float *costs) {
    for (int tunable = 0; tunable < kernel->tunable_count; tunable++) {
        const sq_value_list *list = &kernel->values[tunable];
        if (kernel->labelled[tunable] || list->count < 3) continue;
        int64_t least = INT64_MAX, most = INT64_MIN;
        for (int at = 0; at < list->count; at++) {
            if (list->at[at] < least) least = list->at[at];
            if (list->at[at] > most) most = list->at[at];
        }
        float low = sq_value_log(least), span = fmaxf(sq_value_log(most) - low, 1e-6f);
        for (size_t at = 0; at < count; at++) {
            int64_t value = rows[at * (size_t)kernel->tunable_count + (size_t)tunable];
            float offset = 2 * (sq_value_log(value) - low) / span - 1;
            bool is_odd = value > 0 && (value & (value - 1));
            costs[at] += weight * (EDGE_COST * fminf(offset * offset, 1) + ODD_VALUE_COST * is_odd);
        }
    }
}

static uint64_t common_divisor(uint64_t a, uint64_t b) { return b ? common_divisor(b, a % b) : a; }

/* The space's own order takes steps of the golden ratio, so these take another irrational's. */
bool sq_sampler_next(sq_sampler *sampler, uint32_t most_drawn, int64_t *tunables) {
    uint64_t count = ((const sq_flat_tuner *)sampler->tuner->part)->offered_count;
    if (!sampler->stride) {
        sampler->stride = (uint64_t)((double)count * 0.4142135624) + 1;
        while (common_divisor(sampler->stride, count) != 1) sampler->stride++;
    }
    while (sampler->drawn < count && sampler->drawn < most_drawn) {
        uint64_t step = ((uint64_t)sampler->seed * 2654435761u + sampler->drawn++) % count;
        uint32_t place = (uint32_t)(step * sampler->stride % count);
        if (sq_offer_at(sampler->tuner, sampler->sizes, place, tunables) != SQ_NO_CANDIDATE)
            return true;
    }
    return false;
}

seqtune_status sq_blind_expect(const sq_ranking *ranking, sq_prior *prior, seqtune_error *error) {
    const sq_kernel *kernel = &ranking->tuner->model->kernel;
    sq_sampler sampler = {.tuner = ranking->tuner, .sizes = ranking->sizes};
    sq_ranking own = *ranking;
    seqtune_decision answer, next;
    SQ_TRY(sq_prior_reserve(prior, kernel, POOL, error));
    if (sq_ranking_next(&own, &answer)) sq_prior_add(prior, answer.tunables);
    while (prior->pool && prior->pool < POOL && sq_sampler_next(&sampler, 64 * POOL, next.tunables))
        if (memcmp(next.tunables, answer.tunables, prior->width * sizeof *next.tunables))
            sq_prior_add(prior, next.tunables);
    SQ_TRY(sq_prior_allocate(prior, 0, error));
    sq_prior_place_by_values(prior, kernel);
    sq_blind_costs(kernel, prior->rows, prior->pool, 1, prior->mean);
    for (size_t at = 0; at < prior->pool; at++) prior->legal[at] = 1;
    prior->smooth = VARIANCE, prior->noise = NOISE;
    return SEQTUNE_OK;
}
