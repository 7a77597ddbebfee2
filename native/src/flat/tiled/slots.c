/* Which candidates get a tiled model's slots. The leading ones are those that between them serve
 * the model's probe sizes best, so a decision scores few and there are few distinct answers. */
#include <stdlib.h>

#include "base/wide.h"
#include "flat/offer.h"
#include "flat/tiled/tiled.h"

#define LEADING 32
#define ALL_LEAD 64 /* with no more than this many allowed, there is no need to choose */
#define BATCH (2 * SQ_MAX_SLOTS)
/* Positions in [values], where too few listed candidates are permitted. */
#define MOST_TRIED 65536
#define HOPELESS 2.0f /* the regret, in log time, of a candidate that is not legal */

/* Candidates come in a stream of any length. Whenever the batch is full, its better half stays.
 * It takes no more memory than it needs: in a new process, each page costs more than its use. */
typedef struct selection {
    size_t count, room; /* candidates */
    uint32_t candidates[BATCH];
    sq_pack *packs; /* the start of one block with the next three */
    sq_encoded_case *probes;
    float *regrets; /* [probes][room] */
    float *scratch;
} selection;

static bool reserve(selection *s, const seqtune_model *model, size_t candidates, size_t probes) {
    size_t packs = ((candidates < BATCH ? candidates : BATCH) + SQ_PACK - 1) / SQ_PACK;
    s->count = 0, s->room = packs * SQ_PACK;
    size_t floats = probes * s->room + sq_model_bound_size(model);
    s->packs = aligned_alloc(64, packs * sizeof *s->packs + probes * sizeof *s->probes +
                                     floats * sizeof(float));
    if (!s->packs) return false;
    s->probes = (sq_encoded_case *)(s->packs + packs);
    s->regrets = (float *)(s->probes + probes);
    s->scratch = s->regrets + probes * s->room;
    return true;
}

static void mark_illegal(const seqtune_tuner *tuner, selection *s) {
    const sq_kernel *kernel = &tuner->model->kernel;
    const sq_tiled_model *own = sq_tiled_of(tuner);
    for (size_t at = 0; at < s->count; at++) {
        int64_t tunables[SEQTUNE_MAX_TUNABLES];
        sq_flat_tunables(tuner, s->candidates[at], tunables);
        /* What launches at the first probe, which is large, is taken to launch at all. */
        bool launches = sq_flat_permits(tuner, own->probes, tunables);
        for (size_t probe = 0; probe < own->probe_count; probe++) {
            const int64_t *sizes = own->probes + probe * (size_t)kernel->size_count;
            sq_scope scope = sq_flat_scope(tuner, sizes, tunables);
            if (launches ? sq_broken_constraint(kernel, &scope) != NULL
                         : !sq_flat_permits(tuner, sizes, tunables))
                s->regrets[probe * s->room + at] = INFINITY;
        }
    }
}

SQ_INLINE void to_regrets(float *row, size_t count) {
    float least = INFINITY;
    for (size_t at = 0; at < count; at++) least = row[at] < least ? row[at] : least;
    for (size_t at = 0; at < count; at++)
        row[at] = row[at] - least < HOPELESS ? row[at] - least : HOPELESS;
}

/* Takes the candidate that most lowers the probes' total regret, of which `left` is left. */
SQ_INLINE uint16_t take_leading(const selection *s, size_t probes, float *left, bool *taken) {
    size_t count = s->count, best = count;
    float totals[BATCH];
    memset(totals, 0, count * sizeof *totals);
    for (size_t probe = 0; probe < probes; probe++) {
        const float *restrict row = s->regrets + probe * s->room, most = left[probe];
        for (size_t at = 0; at < count; at++) /* the small term breaks ties toward a good average */
            totals[at] += (row[at] < most ? row[at] : most) + 1e-4f * row[at];
    }
    for (size_t at = 0; at < count; at++)
        if (!taken[at] && (best == count || totals[at] < totals[best])) best = at;
    for (size_t probe = 0; probe < probes; probe++)
        if (s->regrets[probe * s->room + best] < left[probe])
            left[probe] = s->regrets[probe * s->room + best];
    taken[best] = true;
    return (uint16_t)best;
}

/* Turns the scores into regrets, and puts the candidates in order: first the leading ones, and
 * then the others by how close they come to winning anywhere. */
SQ_INLINE void put_in_order(selection *s, size_t probes, uint16_t *order) {
    size_t count = s->count, leading = 0;
    float left[SQ_MAX_PROBES], closest[BATCH];
    bool taken[BATCH] = {0};
    for (size_t at = 0; at < count; at++) closest[at] = HOPELESS;
    for (size_t probe = 0; probe < probes; probe++) {
        float *restrict row = s->regrets + probe * s->room;
        to_regrets(row, count);
        for (size_t at = 0; at < count; at++)
            closest[at] = row[at] < closest[at] ? row[at] : closest[at];
        left[probe] = HOPELESS;
    }
    for (; leading < count && leading < LEADING; leading++)
        order[leading] = take_leading(s, probes, left, taken);
    for (size_t at = 0; at < count; at++) closest[at] = taken[at] ? INFINITY : closest[at];
    for (size_t at = 0; at < count; at++) { /* counting those ahead vectorises; a sort would not */
        uint32_t ahead = 0;
        for (size_t other = 0; other < at; other++) ahead += closest[other] <= closest[at];
        for (size_t other = at; other < count; other++) ahead += closest[other] < closest[at];
        if (!taken[at]) order[leading + ahead] = (uint16_t)at;
    }
}

SQ_WIDE void put_in_order_wide(selection *s, size_t probes, uint16_t *order) {
    put_in_order(s, probes, order);
}

/* Moves the best SQ_MAX_SLOTS, in order, to `packs` and `candidates`. */
static void keep_best(const seqtune_tuner *tuner, selection *s, sq_pack *packs,
                      uint32_t *candidates) {
    size_t probes = sq_tiled_of(tuner)->probe_count;
    for (size_t probe = 0; probe < probes; probe++)
        sq_packs_score(tuner->model->kernel.tiling, s->packs, s->count, &s->probes[probe],
                       s->regrets + probe * s->room);
    if (((const sq_flat_model *)tuner->model->part)->reads_sizes) mark_illegal(tuner, s);
    uint16_t order[BATCH];
    if (sq_is_wide_cpu())
        put_in_order_wide(s, probes, order);
    else
        put_in_order(s, probes, order);
    if (s->count > SQ_MAX_SLOTS) s->count = SQ_MAX_SLOTS;
    for (size_t at = 0; at < s->count; at++) {
        sq_member member;
        sq_pack_get(s->packs, order[at], &member);
        sq_pack_put(packs, at, &member);
        candidates[at] = s->candidates[order[at]];
    }
}

static void copy_slots(size_t count, const sq_pack *packs, const uint32_t *candidates,
                       sq_pack *to_packs, uint32_t *to_candidates) {
    memcpy(to_packs, packs, (count + SQ_PACK - 1) / SQ_PACK * sizeof *packs);
    memcpy(to_candidates, candidates, count * sizeof *candidates);
}

/* Offers the candidates at the places from `from` up to `to`, until `enough` are held. */
static void gather(seqtune_tuner *tuner, selection *s, uint32_t from, uint32_t to, size_t enough) {
    sq_flat_tuner *bound = tuner->part;
    sq_pack *slots = sq_tiled_bound(tuner)->packs;
    for (uint32_t place = from; place < to && s->count < enough; place++) {
        if (s->count == BATCH) {
            keep_best(tuner, s, slots, bound->holders);
            copy_slots(s->count, slots, bound->holders, s->packs, s->candidates);
        }
        int64_t tunables[SEQTUNE_MAX_TUNABLES];
        uint32_t candidate = sq_offer_at(tuner, NULL, place, tunables);
        if (candidate == SQ_NO_CANDIDATE) continue;
        sq_member member;
        seqtune_status status = sq_member_of(tuner, candidate, tunables, s->scratch, &member);
        sq_tiled_bound(tuner)->broken |= status == SEQTUNE_BAD_MODEL;
        if (status == SEQTUNE_ILLEGAL) continue;
        sq_pack_put(s->packs, s->count, &member);
        s->candidates[s->count++] = candidate;
    }
}

/* From the first `first` places, and then from those up to `last`. */
static seqtune_status fill_from(seqtune_tuner *tuner, uint32_t first, uint32_t last,
                                seqtune_error *error) {
    const sq_tiled_model *own = sq_tiled_of(tuner);
    sq_flat_tuner *bound = tuner->part;
    bool chooses = !bound->offered || bound->offered_count > ALL_LEAD;
    size_t probes = chooses ? own->probe_count : 0;
    selection s;
    if (!reserve(&s, tuner->model, last, probes)) return sq_no_memory(error);
    for (size_t at = 0; at < probes; at++)
        sq_case_vector(tuner, own->probes + at * (size_t)tuner->model->kernel.size_count,
                       &s.probes[at]);
    gather(tuner, &s, 0, first, SIZE_MAX);
    gather(tuner, &s, first, last, BATCH);
    if (chooses)
        keep_best(tuner, &s, sq_tiled_bound(tuner)->packs, bound->holders);
    else
        copy_slots(s.count, s.packs, s.candidates, sq_tiled_bound(tuner)->packs, bound->holders);
    bound->slot_count = (uint32_t)s.count;
    bound->leading = chooses && s.count > LEADING ? LEADING : bound->slot_count;
    free(s.packs);
    return SEQTUNE_OK;
}

seqtune_status sq_tiled_fill_slots(seqtune_tuner *tuner, seqtune_error *error) {
    const sq_flat_tuner *bound = tuner->part;
    uint32_t listed = ((const sq_flat_model *)tuner->model->part)->listed.count;
    uint32_t all = bound->offered_count, first = bound->offered ? all : listed;
    SQ_TRY(fill_from(tuner, first, first, error));
    if (bound->slot_count >= LEADING || first == all) return SEQTUNE_OK;
    return fill_from(tuner, first, all - first > MOST_TRIED ? first + MOST_TRIED : all, error);
}
