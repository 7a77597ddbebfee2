/* A model that a [tiling] and the cost model taught. It can score any configuration.
 *
 * The graph's inputs are a case's, the context's, a mark for each timed machine, a configuration's,
 * a mark for any timed configuration, and one for each of the first few. To get a case's vector,
 * the configuration's inputs are left at their resting values, and the other way round. */
#pragma once

#include "flat/prior.h"
#include "flat/tiled/pairs.h"

#define SQ_MAX_PROBES 128

typedef struct sq_input_range {
    float low, high; /* a value is held between these */
    float resting;   /* stands for an input that is unknown, or not in use */
} sq_input_range;

typedef struct sq_tiled_model {
    sq_input_range *ranges;
    size_t probe_count, machine_count;
    int64_t *probes;      /* sizes that stand for all; tiles are described at the first */
    float *machines;      /* the timed ones' traits */
    size_t timed, marked; /* how many of the first listed candidates were timed, and have marks */
    size_t configuration_start; /* among the inputs */
} sq_tiled_model;

typedef struct sq_tiled_tuner {
    float fixed[SQ_MAX_WIDTH]; /* the inputs after a case's, for no configuration */
    bool extrapolated, is_far; /* the machine is unlike the trained ones; very much so */
    bool broken;               /* the graph failed */
    float *bound;              /* the graph, bound to `fixed` */
    sq_pack packs[];           /* the slots' holders */
} sq_tiled_tuner;

static inline const sq_tiled_model *sq_tiled_of(const seqtune_tuner *tuner) {
    return ((const sq_flat_model *)tuner->model->part)->own;
}

static inline sq_tiled_tuner *sq_tiled_bound(const seqtune_tuner *tuner) {
    return ((const sq_flat_tuner *)tuner->part)->own;
}

/* In vectors.c. */
void sq_tiled_fix_context(seqtune_tuner *tuner);
/* False if the graph failed, and the vector is then zero. */
bool sq_case_vector(const seqtune_tuner *tuner, const int64_t *sizes, sq_encoded_case *out);
/* `candidate` may be SQ_NO_CANDIDATE. `scratch` has the model's bound size, aligned to 64. Gives
 * SEQTUNE_ILLEGAL if the tiling has no value, and SEQTUNE_BAD_MODEL if the graph failed. */
seqtune_status sq_member_of(const seqtune_tuner *tuner, uint32_t candidate, const int64_t *tunables,
                            float *scratch, sq_member *out);

seqtune_status sq_tiled_fill_slots(seqtune_tuner *tuner, seqtune_error *error);
seqtune_status sq_tiled_expect(const sq_ranking *ranking, sq_prior *prior, seqtune_error *error);
