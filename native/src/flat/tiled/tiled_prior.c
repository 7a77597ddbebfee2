/* What a search expects of a tiled model's candidates: their scores here and at nearby sizes. */
#include <stdlib.h>

#include "flat/offer.h"
#include "flat/tiled/tiled.h"

typedef struct workspace {
    const seqtune_tuner *tuner;
    sq_pack packs[SQ_MOST_TILED_POOL / SQ_PACK];
    _Alignas(64) float scores[SQ_MOST_TILED_POOL];
    _Alignas(64) float scratch[];
} workspace;

static void log_times(void *context, const sq_prior *prior, const int64_t *sizes, float *logs) {
    workspace *w = context;
    sq_encoded_case problem;
    sq_case_vector(w->tuner, sizes, &problem);
    sq_packs_score(w->tuner->model->kernel.tiling, w->packs, prior->pool, &problem, w->scores);
    memcpy(logs, w->scores, prior->pool * sizeof *logs);
}

/* Drops those that the graph cannot score. */
static void add_next_to(const sq_ranking *ranking, size_t place, sq_prior *prior, workspace *w) {
    size_t first = prior->pool, width = prior->width;
    sq_prior_add_next_to(prior, ranking, place);
    const int64_t *end = prior->rows + prior->pool * width;
    prior->pool = first;
    for (const int64_t *row = prior->rows + first * width; row < end; row += width) {
        sq_member member;
        if (sq_member_of(w->tuner, SQ_NO_CANDIDATE, row, w->scratch, &member) != SEQTUNE_OK)
            continue;
        sq_pack_put(w->packs, prior->pool, &member);
        memmove(prior->rows + prior->pool++ * width, row, width * sizeof *row);
    }
}

static void fill_pool(const sq_ranking *ranking, sq_prior *prior, workspace *w) {
    const seqtune_tuner *tuner = ranking->tuner;
    const sq_flat_tuner *bound = tuner->part;
    size_t slots = bound->slot_count;
    memcpy(w->packs, sq_tiled_bound(tuner)->packs,
           (slots + SQ_PACK - 1) / SQ_PACK * sizeof *w->packs);
    for (; prior->pool < slots; prior->pool++)
        sq_flat_tunables(tuner, bound->holders[prior->pool],
                         prior->rows + prior->pool * prior->width);
    if (bound->offered_count <= slots) return;
    float logs[SQ_MAX_SLOTS];
    log_times(w, prior, ranking->sizes, logs);
    for (size_t varied = 0, turn = 0; varied < SQ_VARIED && turn < slots; turn++) {
        size_t best = 0;
        for (size_t at = 0; at < slots; at++) best = logs[at] < logs[best] ? at : best;
        logs[best] = INFINITY;
        if (sq_flat_permits(tuner, ranking->sizes, prior->rows + best * prior->width))
            add_next_to(ranking, best, prior, w), varied++;
    }
}

seqtune_status sq_tiled_expect(const sq_ranking *ranking, sq_prior *prior, seqtune_error *error) {
    const seqtune_model *model = ranking->tuner->model;
    SQ_TRY(sq_prior_reserve(prior, &model->kernel, SQ_MOST_TILED_POOL, error));
    workspace *w = aligned_alloc(64, sizeof *w + sq_model_bound_size(model) * sizeof(float));
    if (!w) return sq_no_memory(error);
    w->tuner = ranking->tuner;
    fill_pool(ranking, prior, w);
    seqtune_status status = sq_prior_from_log_times(prior, ranking, log_times, w, error);
    free(w);
    return status;
}
