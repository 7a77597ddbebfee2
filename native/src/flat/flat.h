/* Flat kernels. At bind, a scorer puts a few candidates into slots. For given sizes it scores the
 * slots, and the lowest legal score wins. The other candidates follow, unscored.
 *
 * Candidates have numbers: first those that the model's file lists, then either the caller's
 * allowed rows or, with no `allow`, the positions in [values]. */
#pragma once

#include <string.h>

#include "flat/candidates.h"
#include "flat/keys.h"
#include "space/allow.h"
#include "space/values.h"
#include "tuner/tuner.h"

#define SQ_ESTIMATED_VALUES 2048 /* room for the tunables of 256 configurations, if each has 8 */
/* The slowdown expected of each tunable that a tiling does not mention, and that is not at its
 * usual value. It only breaks ties. */
#define SQ_UNUSUAL 0.004f

typedef struct sq_weighed {
    float seconds;
    uint16_t row;
    bool was_climbed; /* its neighbours were weighed */
} sq_weighed;

/* The best configurations by estimate. They stand in for the slots. */
typedef struct sq_estimated {
    uint32_t count, capacity, given; /* the ranking has given the first `given` */
    uint32_t width;                  /* the kernel's tunables */
    sq_weighed order[SQ_MAX_SLOTS];  /* fastest first */
    int64_t rows[SQ_ESTIMATED_VALUES];
} sq_estimated;

/* Every legal candidate once, best first. */
typedef struct sq_ranking {
    const seqtune_tuner *tuner;
    const int64_t *sizes;
    seqtune_basis basis;
    enum { SQ_DEFAULT_TURN, SQ_LEADING_TURN, SQ_TRAILING_TURN, SQ_UNSCORED_TURN } turn;
    uint32_t rest; /* the next place among the offered candidates */
    union {
        struct {
            _Alignas(64) int32_t keys[SQ_MAX_SLOTS];  /* each slot's score, from sq_slot_key */
            _Alignas(64) float outputs[SQ_MAX_SLOTS]; /* the graph's, for the scorer's own use */
        };
        sq_estimated estimated; /* if the basis is SEQTUNE_ESTIMATED */
    };
} sq_ranking;

struct sq_prior;

/* One kind of flat model. */
typedef struct sq_scorer {
    const char *features; /* its "seqtune.features" */
    /* Reads its metadata into sq_flat_model.own, checks the graph's widths and sets `varying`. */
    seqtune_status (*load)(seqtune_model *model, seqtune_error *error);
    void (*unload)(void *own); /* also after a failed load; accepts NULL */
    /* How many bytes `bind` needs at sq_flat_tuner.own. They are aligned to 64, and not zeroed. */
    size_t (*bound_bytes)(const seqtune_model *model, size_t offered);
    /* Fills the slots, with candidates that sq_flat_permits. */
    seqtune_status (*bind)(seqtune_tuner *tuner, const seqtune_bind_options *options,
                           seqtune_error *error);
    /* Sets the ranking's basis, and the keys of the leading slots; or else sq_estimates_rank does.
     */
    void (*score)(sq_ranking *ranking);
    /* Sets the keys of the other slots, once no leading one is left. NULL if all slots lead. */
    void (*score_trailing)(sq_ranking *ranking);
    /* What a search expects. `prior` starts zeroed, and is freed after a failure too. */
    seqtune_status (*expect)(const sq_ranking *ranking, struct sq_prior *prior,
                             seqtune_error *error);
} sq_scorer;

extern const sq_scorer sq_heads_scorer, sq_tiled_scorer, sq_declared_scorer;

typedef struct sq_flat_model {
    const sq_scorer *scorer;
    sq_candidates listed;
    sq_values values;
    int64_t smallest[SEQTUNE_MAX_SIZES], largest[SEQTUNE_MAX_SIZES]; /* trained sizes */
    bool reads_sizes; /* what is legal depends on them */
    bool estimates;   /* its scorer may leave a decision to the estimator */
    void *own;        /* the scorer's */
} sq_flat_model;

typedef struct sq_flat_tuner {
    uint32_t slot_count, leading;
    uint32_t holders[SQ_MAX_SLOTS]; /* SQ_NO_CANDIDATE for an empty slot, whose score is infinite */
    bool certain;                   /* a learned answer rests on this very case's timings */
    sq_allow allow;
    uint32_t offered_count;
    uint32_t *offered;      /* the allowed candidates, ascending; NULL if all are */
    struct sq_space *space; /* what the estimator knows of the machine; NULL with no `estimates` */
    void *own;              /* the scorer's */
} sq_flat_tuner;

static inline sq_scope sq_flat_scope(const seqtune_tuner *tuner, const int64_t *sizes,
                                     const int64_t *tunables) {
    return (sq_scope){{sizes, tuner->variants, tunables, tuner->references}};
}
