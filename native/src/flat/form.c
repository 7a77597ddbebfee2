/* A flat kernel's calls, and what they say when the answer is no. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "flat/estimates.h"
#include "flat/load.h"
#include "flat/offer.h"
#include "flat/ranking.h"
#include "flat/shortlist.h"
#include "space/tiling.h"

#define MOST_ALLOWED (1 << 24)
#define MOST_EXAMINED 65536 /* candidates, for the one that comes closest to fitting */
#define OWN_OFFSET ((sizeof(sq_flat_tuner) + 63) / 64 * 64)

static seqtune_status load(seqtune_model *model, seqtune_error *error) {
    static const sq_scorer *const scorers[] = {&sq_heads_scorer, &sq_tiled_scorer,
                                               &sq_declared_scorer};
    const sq_kernel *kernel = &model->kernel;
    sq_span features = model->container.graph.data
                           ? sq_container_entry(&model->container, "seqtune.features")
                           : sq_span_of(sq_declared_scorer.features);
    if (!features.data) return sq_malformed("seqtune.features", error);
    sq_flat_model *flat = model->part = calloc(1, sizeof *flat);
    if (!flat) return sq_no_memory(error);
    for (size_t at = 0; at < sizeof scorers / sizeof *scorers; at++)
        if (sq_span_is(features, scorers[at]->features)) flat->scorer = scorers[at];
    /* It has the same inputs as its successor, and another rule for shared memory. */
    if (sq_span_is(features, "tiled-1")) flat->scorer = &sq_tiled_scorer;
    if (kernel->tiling && model->container.graph.data)
        kernel->tiling->is_tiled_1 = !sq_span_is(features, sq_tiled_scorer.features);
    if (!flat->scorer)
        return sq_fail(error, SEQTUNE_NEWER_FORMAT,
                       "the model uses the feature set \"%.*s\", which this library lacks. Upgrade "
                       "seqtune",
                       SQ_SPAN(features));
    sq_values_init(&flat->values, kernel);
    flat->reads_sizes = kernel->tiling && kernel->tiling->reads_sizes;
    for (int at = 0; at < kernel->constraint_count; at++)
        flat->reads_sizes |= kernel->constraints[at].uses >> SQ_SIZES & 1;
    return flat->scorer->load(model, error);
}

static void unload(void *part) {
    sq_flat_model *flat = part;
    if (!flat) return;
    if (flat->scorer) flat->scorer->unload(flat->own);
    sq_candidates_free(&flat->listed);
    free(flat);
}

static size_t bound_bytes(const seqtune_model *model, const sq_levels *machine,
                          const seqtune_bind_options *options) {
    (void)machine;
    if (options->allow && options->allow_count > MOST_ALLOWED) return 0; /* bind refuses it */
    size_t offered = options->allow ? options->allow_count : SIZE_MAX;
    return OWN_OFFSET + sq_offer_bytes(model, options) + sq_estimates_bytes(model) +
           ((const sq_flat_model *)model->part)->scorer->bound_bytes(model, offered);
}

static seqtune_status bind(seqtune_tuner *tuner, const seqtune_bind_options *options,
                           seqtune_error *error) {
    if (options->allow && options->allow_count > MOST_ALLOWED)
        return sq_fail(error, SEQTUNE_PAST_LIMIT, "allow may have at most %d rows", MOST_ALLOWED);
    sq_flat_tuner *bound = tuner->part;
    sq_offer_bind(tuner, options, (char *)bound + OWN_OFFSET);
    if (!bound->offered_count) return sq_offer_is_unknown(tuner, error);
    char *rest = (char *)bound + OWN_OFFSET + sq_offer_bytes(tuner->model, options);
    SQ_TRY(sq_estimates_bind(tuner, rest, error));
    bound->own = rest + sq_estimates_bytes(tuner->model);
    bound->certain = false;
    return ((const sq_flat_model *)tuner->model->part)->scorer->bind(tuner, options, error);
}

/* Orders by how many constraints are broken, then by how far, then by what a launch needs. */
static double misfit(const sq_kernel *kernel, const sq_scope *scope) {
    double sum = 0;
    for (int at = 0; at < kernel->constraint_count; at++)
        if (!sq_expression_holds(&kernel->constraints[at], scope))
            sum += 1e5 + log1p(sq_expression_shortfall(&kernel->constraints[at], scope));
    sq_tiled tiled;
    if (!kernel->tiling) return sum;
    if (sq_tiling_evaluate(kernel, scope, &tiled, NULL) != SEQTUNE_OK) return sum + 1e4;
    return sum + log1p((double)tiled.keys[SQ_THREADS]) + log1p((double)tiled.keys[SQ_SHARED_BYTES]);
}

/* Reports the candidate that comes closest, since its need is what a machine must offer. */
__attribute__((cold)) static seqtune_status
nothing_fits(const seqtune_tuner *tuner, const int64_t *sizes, seqtune_error *error) {
    const sq_kernel *kernel = &tuner->model->kernel;
    const sq_flat_model *flat = tuner->model->part;
    const sq_flat_tuner *bound = tuner->part;
    int64_t tunables[SEQTUNE_MAX_TUNABLES];
    sq_scope scope = sq_flat_scope(tuner, sizes, tunables);
    uint32_t closest = 0, count = bound->offered_count;
    double least = INFINITY;
    for (uint32_t at = 0; error && at < count && at < flat->listed.count + MOST_EXAMINED; at++) {
        uint32_t candidate = bound->offered ? bound->offered[at] : at;
        sq_flat_tunables(tuner, candidate, tunables);
        double own = misfit(kernel, &scope);
        if (own < least) least = own, closest = candidate;
    }
    if (!error) return SEQTUNE_NOTHING_FITS;
    sq_flat_tunables(tuner, closest, tunables);
    seqtune_error cause = SEQTUNE_ERROR_INIT;
    sq_configuration_check(kernel, &scope, &tuner->machine, &cause);
    if (!bound->offered && flat->values.count) count = flat->values.count;
    return sq_fail(error, SEQTUNE_NOTHING_FITS,
                   "nothing fits: none of the %" PRIu32
                   " %s configurations of %.80s is legal; for the closest, %.340s",
                   count, bound->offered ? "allowed" : "known", kernel->name, cause.message);
}

static seqtune_status decide(const seqtune_tuner *tuner, const int64_t *sizes,
                             seqtune_decision *decision, seqtune_error *error) {
    sq_ranking ranking;
    sq_ranking_start(&ranking, tuner, sizes);
    return sq_ranking_next(&ranking, decision) ? SEQTUNE_OK : nothing_fits(tuner, sizes, error);
}

static seqtune_status top(const seqtune_tuner *tuner, const int64_t *sizes,
                          seqtune_decision *decisions, size_t capacity, size_t stride,
                          size_t *count, seqtune_error *error) {
    sq_ranking ranking;
    sq_ranking_start(&ranking, tuner, sizes);
    if (!sq_ranking_next(&ranking, decisions)) return nothing_fits(tuner, sizes, error);
    size_t found = 1;
    seqtune_status status = SEQTUNE_OK;
    if (capacity > 1) {
        sq_shortlist list;
        status = sq_shortlist_start(&list, &ranking, decisions, error);
        while (status == SEQTUNE_OK && found < capacity &&
               sq_shortlist_next(&list, sq_decision_at(decisions, stride, found)))
            found++;
        sq_shortlist_free(&list);
    }
    if (status == SEQTUNE_OK) *count = found;
    return status;
}

static seqtune_status check(const seqtune_tuner *tuner, const int64_t *sizes,
                            const seqtune_decision *decision, seqtune_error *error) {
    const sq_kernel *kernel = &tuner->model->kernel;
    const sq_flat_model *flat = tuner->model->part;
    const sq_allow *allow = &((const sq_flat_tuner *)tuner->part)->allow;
    const int64_t *tunables = decision->tunables;
    const char *place = "the decision is illegal";
    int at = sq_unknown_label(kernel, tunables);
    if (at >= 0)
        return sq_fail(error, SEQTUNE_ILLEGAL, "%.80s is %" PRId64 ", which numbers no label",
                       kernel->tunables[at], tunables[at]);
    sq_scope scope = sq_flat_scope(tuner, sizes, tunables);
    SQ_TRY(
        sq_error_at(error, sq_configuration_check(kernel, &scope, &tuner->machine, error), place));
    if (allow->rows && sq_allow_find(allow, tunables) == allow->count)
        return sq_fail(error, SEQTUNE_ILLEGAL, "%s: it is not among the allowed configurations",
                       place);
    /* A declared model has only its values to say what the code can take. */
    if (!allow->rows && !flat->listed.count && (at = sq_unlisted_value(kernel, tunables)) >= 0)
        return sq_fail(error, SEQTUNE_ILLEGAL, "%s: %.80s is not one of its values", place,
                       kernel->tunables[at]);
    return SEQTUNE_OK;
}

const sq_form sq_flat_form = {
    .load = load,
    .unload = unload,
    .bound_bytes = bound_bytes,
    .bind = bind,
    .decide = decide,
    .top = top,
    .check = check,
};
