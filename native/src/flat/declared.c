/* A model with no training. With a [tiling] it answers by estimate. With none it knows its
 * [values], and prefers none of them. */
#include <stdlib.h>

#include "flat/estimates.h"
#include "flat/offer.h"
#include "flat/prior.h"
#include "flat/ranking.h"

#define SLOTS 32
#define POOL 512 /* candidates that a search reasons about */
/* A search's guess at any candidate's cost, its variance, and that of a timing's noise. */
#define COST 0.3f
#define VARIANCE 0.06f
#define NOISE 0.002f

static seqtune_status load(seqtune_model *model, seqtune_error *error) {
    const sq_kernel *kernel = &model->kernel;
    model->varying = model->inputs;
    /* One that an earlier release saved, as an ONNX file, keeps its answers. */
    ((sq_flat_model *)model->part)->estimates = kernel->tiling && !model->container.graph.data;
    for (int at = 0; at < kernel->tunable_count; at++)
        if (!kernel->values[at].count && !kernel->has_default)
            return sq_fail(error, SEQTUNE_BAD_MODEL,
                           "%s has no values: a model with no training needs some for each tunable",
                           kernel->tunables[at]);
    return SEQTUNE_OK;
}

static size_t bound_bytes(const seqtune_model *model, size_t offered) {
    (void)model, (void)offered;
    return 0;
}

static seqtune_status bind(seqtune_tuner *tuner, const seqtune_bind_options *options,
                           seqtune_error *error) {
    (void)options, (void)error;
    sq_flat_tuner *bound = tuner->part;
    uint32_t count = 0;
    for (uint32_t place = 0; !bound->space && place < bound->offered_count && count < SLOTS;
         place++) {
        int64_t tunables[SEQTUNE_MAX_TUNABLES];
        bound->holders[count] = sq_offer_at(tuner, NULL, place, tunables);
        count += bound->holders[count] != SQ_NO_CANDIDATE;
    }
    bound->slot_count = bound->leading = count;
    return SEQTUNE_OK;
}

static void score(sq_ranking *ranking) {
    if (sq_estimates_rank(ranking)) return;
    ranking->basis = SEQTUNE_FALLBACK;
    for (int32_t slot = 0; slot < SLOTS; slot++) ranking->keys[slot] = sq_slot_key(0, slot);
}

static seqtune_status expect(const sq_ranking *ranking, sq_prior *prior, seqtune_error *error) {
    const sq_kernel *kernel = &ranking->tuner->model->kernel;
    sq_ranking own;
    sq_ranking_start(&own, ranking->tuner, ranking->sizes);
    SQ_TRY(sq_prior_reserve(prior, kernel, POOL, error));
    for (seqtune_decision next; prior->pool < POOL && sq_ranking_next(&own, &next);)
        sq_prior_add(prior, next.tunables);
    SQ_TRY(sq_prior_allocate(prior, 1, error));
    sq_prior_place_by_values(prior, kernel);
    prior->likeness[0] = 1;
    for (size_t at = 0; at < prior->pool; at++)
        prior->costs[at] = prior->centre[at] = prior->mean[at] = COST, prior->legal[at] = 1;
    prior->smooth = VARIANCE, prior->noise = NOISE;
    return SEQTUNE_OK;
}

const sq_scorer sq_declared_scorer = {"declared-1", load,  free, bound_bytes,
                                      bind,         score, NULL, expect};
