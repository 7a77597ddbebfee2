#include "autotuner/space.h"

#include "flat/offer.h"

static bool is_tree(const seqtune_tuner *tuner) { return tuner->model->kernel.loop_count; }

uint32_t sq_space_count(const seqtune_tuner *tuner) {
    if (is_tree(tuner)) return 0;
    const sq_allow *allow = &((const sq_flat_tuner *)tuner->part)->allow;
    return allow->rows ? (uint32_t)allow->distinct
                       : ((const sq_flat_model *)tuner->model->part)->values.count;
}

uint64_t sq_space_alignment(const seqtune_tuner *tuner) {
    if (is_tree(tuner)) return UINT64_C(1) << 62; /* a block may be as large as its size */
    const sq_kernel *kernel = &tuner->model->kernel;
    const sq_allow *allow = &((const sq_flat_tuner *)tuner->part)->allow;
    int64_t largest = 1;
    for (int tunable = 0; tunable < kernel->tunable_count; tunable++) {
        if (kernel->labelled[tunable]) continue;
        const int64_t *values = allow->rows ? allow->rows + tunable : kernel->values[tunable].at;
        size_t count = allow->rows ? allow->count : (size_t)kernel->values[tunable].count;
        size_t stride = allow->rows ? (size_t)kernel->tunable_count : 1;
        for (size_t at = 0; at < count; at++)
            if (values[at * stride] > largest) largest = values[at * stride];
        if (kernel->has_default && kernel->default_tunables[tunable] > largest)
            largest = kernel->default_tunables[tunable];
    }
    return UINT64_C(1) << (63 - __builtin_clzll((uint64_t)largest));
}

bool sq_space_positive(const seqtune_tuner *tuner, const int64_t *sizes, int64_t *positive) {
    bool same = true;
    for (int at = 0; at < tuner->model->kernel.size_count; at++)
        same &= (positive[at] = sq_positive_size(sizes[at])) == sizes[at];
    return same;
}

seqtune_status sq_space_sizes(const seqtune_tuner *tuner, const int64_t *given, size_t count,
                              int64_t *sizes, seqtune_error *error) {
    if (is_tree(tuner) || !given || count != (size_t)tuner->model->kernel.size_count)
        return sq_tuner_sizes(tuner, given, count, sizes, error);
    for (size_t at = 0; at < count; at++) sizes[at] = given[tuner->size_at[at]];
    return SEQTUNE_OK;
}

seqtune_status sq_space_decide(const seqtune_tuner *tuner, const int64_t *sizes,
                               seqtune_decision *decision, seqtune_error *error) {
    const sq_form *form = tuner->model->form;
    int64_t positive[SEQTUNE_MAX_SIZES];
    if (sq_space_positive(tuner, sizes, positive))
        return form->decide(tuner, sizes, decision, error);
    if (!form->decide(tuner, positive, decision, NULL) &&
        !form->check(tuner, sizes, decision, NULL))
        return SEQTUNE_OK;
    decision->basis = SEQTUNE_FALLBACK, decision->step_count = 0;
    decision->tunable_count = tuner->model->kernel.tunable_count;
    for (uint32_t at = 0; at < ((const sq_flat_tuner *)tuner->part)->offered_count; at++)
        if (sq_offer_at(tuner, sizes, at, decision->tunables) != SQ_NO_CANDIDATE) return SEQTUNE_OK;
    return sq_fail(error, SEQTUNE_NOTHING_FITS,
                   "nothing fits: no configuration of %.80s is legal at these sizes, of which one "
                   "is 0 or negative",
                   tuner->model->kernel.name);
}
