/* Running a tiled model's graph, for a case or for a configuration. */
#include "flat/tiled/tiled.h"

#define SAME_MACHINE 0.2f /* doublings, summed over the traits: two probes of a host differ */
#define LEEWAY 0.5f       /* doublings past a trained range that are not yet extrapolation */
#define FAR 2.0f          /* and that are far outside it */

static float held(const sq_input_range *range, float value) {
    if (value != value) return range->resting;
    value = value > range->low ? value : range->low;
    return value < range->high ? value : range->high;
}

static bool is_finite(float *vector) {
    float sums[4] = {0}; /* one sum would be a chain of SQ_VECTOR additions */
    for (int at = 0; at < SQ_VECTOR; at += 4)
        for (int lane = 0; lane < 4; lane++) sums[lane] += fabsf(vector[at + lane]);
    if (sums[0] + sums[1] + sums[2] + sums[3] < 1e6f) return true;
    memset(vector, 0, SQ_VECTOR * sizeof *vector);
    return false;
}

/* A trait that one description leaves out hardly makes it another machine. */
static size_t recognise(const sq_tiled_model *own, const float *traits) {
    size_t nearest = own->machine_count;
    float least = SAME_MACHINE;
    for (size_t row = 0; row < own->machine_count; row++) {
        const float *timed = own->machines + row * 2 * SQ_TRAITS;
        float distance = 0;
        for (int at = 0; at < SQ_TRAITS; at++) {
            float known = timed[SQ_TRAITS + at] + traits[SQ_TRAITS + at];
            distance += known == 2 ? fabsf(timed[at] - traits[at]) : 0.01f * known;
        }
        if (distance < least) least = distance, nearest = row;
    }
    return nearest;
}

void sq_tiled_fix_context(seqtune_tuner *tuner) {
    const seqtune_model *model = tuner->model;
    const sq_tiled_model *own = sq_tiled_of(tuner);
    sq_tiled_tuner *bound = sq_tiled_bound(tuner);
    const sq_input_range *ranges = own->ranges + model->varying;
    float *inputs = bound->fixed;
    for (size_t at = 0; at < model->inputs - model->varying; at++) inputs[at] = NAN;
    sq_context_inputs(tuner, inputs);
    size_t machine = recognise(own, inputs);
    if (machine < own->machine_count) {
        /* The model learned that machine under its own description. */
        for (int at = 0; at < 2 * SQ_TRAITS; at++)
            inputs[at] = own->machines[machine * 2 * SQ_TRAITS + (size_t)at];
        for (int at = 0; at < SQ_TRAITS; at++)
            inputs[at] = inputs[SQ_TRAITS + at] ? inputs[at] : NAN;
        inputs[sq_context_input_count(&model->kernel) + machine] = 1;
    }
    bound->extrapolated = bound->is_far = bound->broken = false;
    for (size_t at = 0; at < model->inputs - model->varying; at++) {
        float value = held(&ranges[at], inputs[at]);
        bound->extrapolated |= at < SQ_TRAITS && fabsf(value - inputs[at]) > LEEWAY;
        /* The last trait is 1 for a GPU and 0 for a CPU. */
        bound->is_far |=
            at < SQ_TRAITS && fabsf(value - inputs[at]) > (at < SQ_TRAITS - 1 ? FAR : LEEWAY);
        inputs[at] = value;
    }
    sq_model_fix(model, inputs, bound->bound);
}

bool sq_case_vector(const seqtune_tuner *tuner, const int64_t *sizes, sq_encoded_case *out) {
    const seqtune_model *model = tuner->model;
    const sq_input_range *ranges = sq_tiled_of(tuner)->ranges;
    _Alignas(64) float inputs[4 * SEQTUNE_MAX_SIZES];
    sq_case_inputs(tuner, sizes, inputs, out->extents);
    for (size_t at = 0; at < model->varying; at++) inputs[at] = held(&ranges[at], inputs[at]);
    bool ran = sq_model_run(model, sq_tiled_bound(tuner)->bound, inputs, out->vector);
    return is_finite(out->vector) && ran;
}

seqtune_status sq_member_of(const seqtune_tuner *tuner, uint32_t candidate, const int64_t *tunables,
                            float *scratch, sq_member *out) {
    const seqtune_model *model = tuner->model;
    const sq_kernel *kernel = &model->kernel;
    const sq_tiled_model *own = sq_tiled_of(tuner);
    _Alignas(64) float inputs[SQ_MAX_WIDTH], vector[SQ_VECTOR];
    for (size_t at = 0; at < model->varying; at++) inputs[at] = own->ranges[at].resting;
    memcpy(inputs + model->varying, sq_tiled_bound(tuner)->fixed,
           (model->inputs - model->varying) * sizeof *inputs);
    *out = (sq_member){0};
    if (!sq_configuration_inputs(tuner, own->probes, tunables, inputs + own->configuration_start,
                                 &out->tile))
        return SEQTUNE_ILLEGAL;
    float *marks = inputs + model->inputs - own->marked;
    marks[-1] = candidate < own->timed;
    if (candidate < own->marked) marks[candidate] = 1;
    for (size_t at = own->configuration_start; at < model->inputs; at++)
        inputs[at] = held(&own->ranges[at], inputs[at]);
    for (int at = 0; at < kernel->tunable_count; at++)
        if (!kernel->tiling->mentions[at] && tunables[at] != sq_usual_value(kernel, at))
            out->penalty += SQ_UNUSUAL;
    sq_model_fix(model, inputs + model->varying, scratch);
    bool ran = sq_model_run(model, scratch, inputs, vector);
    ran &= is_finite(vector);
    memcpy(out->vector, vector, sizeof vector);
    return ran ? SEQTUNE_OK : SEQTUNE_BAD_MODEL;
}
