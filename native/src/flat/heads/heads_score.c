/* The heads' scores for given sizes. */
#include "flat/heads/heads.h"

/* A size this many times outside the trained range says nothing to the model. */
#define FAR 16

static size_t bound_bytes(const seqtune_model *model, size_t offered) {
    (void)offered;
    return sizeof(sq_heads_tuner) + sq_model_bound_size(model) * sizeof(float);
}

static seqtune_basis basis_of(const seqtune_tuner *tuner, const int64_t *sizes) {
    const sq_flat_model *flat = tuner->model->part;
    const sq_heads_tuner *own = ((const sq_flat_tuner *)tuner->part)->own;
    bool outside = own->extrapolated;
    for (int at = 0; at < tuner->model->kernel.size_count; at++) {
        int64_t size = sizes[at], smallest = flat->smallest[at], largest = flat->largest[at];
        if (size >= smallest && size <= largest) continue;
        if (size < smallest / FAR || (size - 1) / FAR >= largest) return SEQTUNE_FALLBACK;
        outside = true;
    }
    if (outside) return SEQTUNE_EXTRAPOLATED;
    bool near = sq_covers(&sq_heads_of(tuner->model)->coverage, sizes);
    return near ? SEQTUNE_LEARNED : SEQTUNE_EXTRAPOLATED;
}

static bool run_graph(const seqtune_tuner *tuner, const int64_t *sizes, float *scores) {
    const seqtune_model *model = tuner->model;
    const sq_heads_model *heads = sq_heads_of(model);
    const sq_heads_tuner *own = ((const sq_flat_tuner *)tuner->part)->own;
    _Alignas(64) float inputs[SQ_MAX_WIDTH];
    sq_size_inputs(heads->inputs, model->varying, sizes, model->kernel.size_count, inputs);
    return sq_model_run(model, own->bound, inputs, scores);
}

/* Far from the trained sizes, a kernel with no default keeps the answer at their edge: each input
 * is held to its trained range. */
static void score(sq_ranking *ranking) {
    const seqtune_tuner *tuner = ranking->tuner;
    const sq_heads_model *heads = sq_heads_of(tuner->model);
    const sq_heads_tuner *own = ((const sq_flat_tuner *)tuner->part)->own;
    ranking->basis = basis_of(tuner, ranking->sizes);
    int32_t count = (int32_t)heads->heads;
    if ((ranking->basis != SEQTUNE_FALLBACK || !tuner->model->kernel.has_default) &&
        run_graph(tuner, ranking->sizes, ranking->outputs) &&
        sq_set_keys(ranking->outputs, own->penalties, 0, count, ranking->keys))
        return;
    ranking->basis = SEQTUNE_FALLBACK;
    memcpy(ranking->outputs, heads->safe_scores, heads->heads * sizeof(float));
    sq_set_keys(ranking->outputs, own->penalties, 0, count, ranking->keys);
}

const sq_scorer sq_heads_scorer = {
    SQ_FLAT_FEATURES, sq_heads_load, sq_heads_unload, bound_bytes, sq_heads_bind, score, NULL,
    sq_heads_expect};
