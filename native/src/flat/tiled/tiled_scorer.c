/* Loading a tiled model, and scoring its slots. */
#include <stdlib.h>

#include "flat/estimates.h"
#include "flat/load.h"
#include "flat/tiled/tiled.h"

#define FAR 4 /* times outside its trained range, a size is left to the estimator */

static seqtune_status read_probes(const seqtune_model *model, sq_tiled_model *own,
                                  seqtune_error *error) {
    const char *key = "seqtune.tiled.probes";
    size_t width = (size_t)model->kernel.size_count;
    sq_span text = sq_container_entry(&model->container, key);
    own->probes = calloc(SQ_MAX_PROBES * width + 1, sizeof *own->probes);
    if (!own->probes) return sq_no_memory(error);
    for (int64_t *size = own->probes; text.length; own->probe_count++) {
        sq_span line = sq_span_take(&text, '\n');
        if (own->probe_count == SQ_MAX_PROBES) return sq_malformed(key, error);
        for (size_t at = 0; at < width; at++, size++)
            if (!sq_take_integer(&line, size) || *size < 1) return sq_malformed(key, error);
    }
    return own->probe_count ? SEQTUNE_OK : sq_malformed(key, error);
}

static seqtune_status load(seqtune_model *model, seqtune_error *error) {
    const sq_kernel *kernel = &model->kernel;
    sq_flat_model *flat = model->part;
    if (!kernel->tiling) return sq_malformed("the kernel's tiling", error);
    sq_tiled_model *own = flat->own = calloc(1, sizeof *own);
    if (!own) return sq_no_memory(error);
    SQ_TRY(sq_flat_read_trained(model, error));
    SQ_TRY(read_probes(model, own, error));
    SQ_TRY(sq_flat_read_rows(model, "seqtune.tiled.machines", 2 * SQ_TRAITS, &own->machines,
                             &own->machine_count, error));
    int64_t timed;
    if (!sq_span_integer(sq_container_entry(&model->container, "seqtune.tiled.timed"), &timed) ||
        timed < 0 || timed > flat->listed.count)
        return sq_malformed("seqtune.tiled.timed", error);
    own->timed = (size_t)timed;
    flat->estimates =
        sq_span_is(sq_container_entry(&model->container, "seqtune.tiled.far"), "estimate");

    float *ranges = NULL;
    size_t count;
    seqtune_status status =
        sq_flat_read_rows(model, "seqtune.tiled.ranges", 3, &ranges, &count, error);
    own->ranges = (sq_input_range *)ranges;
    SQ_TRY(status);
    model->varying = sq_case_input_count(kernel);
    own->configuration_start = model->varying + sq_context_input_count(kernel) + own->machine_count;
    size_t unmarked = own->configuration_start + sq_configuration_input_count(kernel) + 1;
    own->marked = count - unmarked;
    if (count != model->inputs || count > SQ_MAX_WIDTH || count < unmarked ||
        own->marked > own->timed || model->outputs != SQ_VECTOR)
        return sq_malformed("seqtune.tiled.ranges", error);
    return SEQTUNE_OK;
}

static void unload(void *opaque) {
    sq_tiled_model *own = opaque;
    if (!own) return;
    free(own->ranges);
    free(own->probes);
    free(own->machines);
    free(own);
}

static size_t pack_count(size_t offered) {
    return ((offered < SQ_MAX_SLOTS ? offered : SQ_MAX_SLOTS) + SQ_PACK - 1) / SQ_PACK;
}

static size_t bound_bytes(const seqtune_model *model, size_t offered) {
    return sizeof(sq_tiled_tuner) + pack_count(offered) * sizeof(sq_pack) +
           sq_model_bound_size(model) * sizeof(float);
}

static seqtune_status bind(seqtune_tuner *tuner, const seqtune_bind_options *options,
                           seqtune_error *error) {
    (void)options;
    sq_tiled_tuner *bound = sq_tiled_bound(tuner);
    bound->bound =
        (float *)(bound->packs + pack_count(((sq_flat_tuner *)tuner->part)->offered_count));
    sq_tiled_fix_context(tuner);
    return sq_tiled_fill_slots(tuner, error);
}

static void set_keys(sq_ranking *ranking, const sq_encoded_case *problem, int32_t from,
                     int32_t to) {
    const seqtune_tuner *tuner = ranking->tuner;
    static const float no_penalties[SQ_MAX_SLOTS];
    _Alignas(64) float scores[SQ_MAX_SLOTS];
    sq_packs_score(tuner->model->kernel.tiling, sq_tiled_bound(tuner)->packs + from / SQ_PACK,
                   (size_t)(to - from), problem, scores + from);
    sq_set_keys(ranking->basis == SEQTUNE_FALLBACK ? no_penalties : scores, no_penalties, from, to,
                ranking->keys);
}

static bool is_far(const sq_ranking *ranking) {
    const sq_flat_model *flat = ranking->tuner->model->part;
    bool far = sq_tiled_bound(ranking->tuner)->is_far;
    for (int at = 0; at < ranking->tuner->model->kernel.size_count; at++)
        far |= ranking->sizes[at] < flat->smallest[at] / FAR ||
               (ranking->sizes[at] - 1) / FAR >= flat->largest[at];
    return far;
}

static void score(sq_ranking *ranking) {
    const seqtune_tuner *tuner = ranking->tuner;
    const sq_flat_model *flat = tuner->model->part;
    const sq_tiled_tuner *bound = sq_tiled_bound(tuner);
    bool outside = bound->extrapolated;
    for (int at = 0; at < tuner->model->kernel.size_count; at++)
        outside |=
            ranking->sizes[at] < flat->smallest[at] || ranking->sizes[at] > flat->largest[at];
    if (outside && is_far(ranking) && sq_estimates_rank(ranking)) return;
    sq_encoded_case problem;
    bool ran = sq_case_vector(tuner, ranking->sizes, &problem) && !bound->broken;
    ranking->basis = !ran ? SEQTUNE_FALLBACK : outside ? SEQTUNE_EXTRAPOLATED : SEQTUNE_LEARNED;
    set_keys(ranking, &problem, 0, (int32_t)((const sq_flat_tuner *)tuner->part)->leading);
    memcpy(ranking->outputs, &problem, sizeof problem);
}

static void score_trailing(sq_ranking *ranking) {
    const sq_flat_tuner *bound = ranking->tuner->part;
    sq_encoded_case problem;
    memcpy(&problem, ranking->outputs, sizeof problem);
    set_keys(ranking, &problem, (int32_t)bound->leading, (int32_t)bound->slot_count);
}

const sq_scorer sq_tiled_scorer = {
    SQ_TILED_FEATURES, load, unload, bound_bytes, bind, score, score_trailing, sq_tiled_expect};
