#include "flat/blind.h"

#include "flat/offer.h"
#include "flat/ranking.h"

/* Costs, as in prior.h. autotuner/settings.h says how they were chosen. */
#define EDGE_COST 0.012f     /* for a tunable at an end of its range, which a user sets wide */
#define ODD_VALUE_COST 0.08f /* for one that is no power of two, as lanes and cache lines are */
/* For the least or the greatest product of several tunables. They draw on the same threads,
 * registers and caches, so where one is best large, another is often best small. */
#define PRODUCT_EDGE_COST 0.05f

#define POOL 4096 /* candidates that a search reasons about */
/* The variance of a cost, and of a timing's noise. */
#define VARIANCE 0.06f
#define NOISE 0.003f

/* The tunables whose values have an order, and each one's range on the log scale. */
typedef struct ranges {
    int count, tunables[SEQTUNE_MAX_TUNABLES];
    float lows[SEQTUNE_MAX_TUNABLES], highs[SEQTUNE_MAX_TUNABLES];
} ranges;

static ranges ranges_of(const sq_kernel *kernel) {
    ranges all = {0};
    for (int tunable = 0; tunable < kernel->tunable_count; tunable++) {
        const sq_value_list *list = &kernel->values[tunable];
        if (kernel->labelled[tunable] || list->count < 3) continue;
        int64_t least = INT64_MAX, most = INT64_MIN;
        for (int at = 0; at < list->count; at++) {
            if (list->at[at] < least) least = list->at[at];
            if (list->at[at] > most) most = list->at[at];
        }
        all.lows[all.count] = sq_value_log(least), all.highs[all.count] = sq_value_log(most);
        all.tunables[all.count++] = tunable;
    }
    return all;
}

/* From -1 at `low` to 1 at `high`; 0 if those are one. */
static float offset_in(float low, float high, float value) {
    return high > low ? fmaxf(-1, fminf(2 * (value - low) / (high - low) - 1, 1)) : 0;
}

/* Returns the row's cost for its tunables one by one. `*product` is the sum of their offsets. */
static float row_cost(const ranges *all, const int64_t *row, float *product) {
    float cost = *product = 0;
    for (int at = 0; at < all->count; at++) {
        int64_t value = row[all->tunables[at]];
        float offset = offset_in(all->lows[at], all->highs[at], sq_value_log(value));
        bool is_odd = value > 0 && (value & (value - 1));
        cost += EDGE_COST * offset * offset + ODD_VALUE_COST * is_odd;
        *product += offset;
    }
    return cost;
}

void sq_blind_costs(const sq_kernel *kernel, const int64_t *rows, size_t count, float weight,
                    float *costs) {
    if (!weight) return;
    ranges all = ranges_of(kernel);
    size_t width = (size_t)kernel->tunable_count;
    float product, least = INFINITY, most = -INFINITY;
    for (size_t at = 0; at < count; at++) {
        costs[at] += weight * row_cost(&all, rows + at * width, &product);
        least = fminf(least, product), most = fmaxf(most, product);
    }
    /* The products' range is that of the rows, since constraints cut off a corner of the space. */
    for (size_t at = 0; all.count > 1 && at < count; at++) {
        row_cost(&all, rows + at * width, &product);
        float offset = offset_in(least, most, product);
        costs[at] += weight * PRODUCT_EDGE_COST * offset * offset;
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
