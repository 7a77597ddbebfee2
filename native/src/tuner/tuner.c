/* A tuner's calls: check the arguments, then hand over to the kernel's form. */
#include "tuner/tuner.h"

#include <inttypes.h>
#include <string.h>

seqtune_status sq_tuner_sizes(const seqtune_tuner *tuner, const int64_t *given, size_t count,
                              int64_t *sizes, seqtune_error *error) {
    if (!tuner || (count && !given))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the tuner or the sizes are NULL");
    const sq_kernel *kernel = &tuner->model->kernel;
    if (count > (size_t)kernel->size_count)
        return sq_fail(error, SEQTUNE_BAD_SIZE, "%s takes %d sizes, not %zu", kernel->name,
                       kernel->size_count, count);
    for (int at = 0; at < kernel->size_count; at++) {
        if (tuner->size_at[at] >= count)
            return sq_fail(error, SEQTUNE_BAD_SIZE, "size %s is missing: %s takes %d sizes",
                           kernel->sizes[at], kernel->name, kernel->size_count);
        sizes[at] = given[tuner->size_at[at]];
        if (sizes[at] < 1)
            return sq_fail(error, SEQTUNE_BAD_SIZE, "size %s is %" PRId64 "; it must be at least 1",
                           kernel->sizes[at], sizes[at]);
    }
    return SEQTUNE_OK;
}

seqtune_status sq_decision_usable(const seqtune_decision *decision, seqtune_error *error) {
    if (decision && decision->size >= sizeof *decision) return SEQTUNE_OK;
    return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                   "the decision is NULL, or was not set up with SEQTUNE_DECISION_INIT");
}

seqtune_status seqtune_tuner_decide(const seqtune_tuner *tuner, const int64_t *given,
                                    size_t size_count, seqtune_decision *decision,
                                    seqtune_error *error) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    SQ_TRY(sq_tuner_sizes(tuner, given, size_count, sizes, error));
    SQ_TRY(sq_decision_usable(decision, error));
    return tuner->model->form->decide(tuner, sizes, decision, error);
}

seqtune_status seqtune_tuner_top(const seqtune_tuner *tuner, const int64_t *given,
                                 size_t size_count, seqtune_decision *decisions, size_t capacity,
                                 size_t stride, size_t *count, seqtune_error *error) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    SQ_TRY(sq_tuner_sizes(tuner, given, size_count, sizes, error));
    if (!decisions || !count || !capacity || stride < sizeof *decisions ||
        stride % _Alignof(seqtune_decision))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "top needs room for a decision, sizeof(seqtune_decision) as the stride, and "
                       "a `count`");
    SQ_TRY(tuner->model->form->top(tuner, sizes, decisions, capacity, stride, count, error));
    for (size_t at = 0; at < *count; at++)
        sq_decision_at(decisions, stride, at)->size = sizeof *decisions;
    return SEQTUNE_OK;
}

seqtune_status sq_tuner_check(const seqtune_tuner *tuner, const int64_t *sizes,
                              const seqtune_decision *decision, seqtune_error *error) {
    SQ_TRY(sq_decision_usable(decision, error));
    const sq_kernel *kernel = &tuner->model->kernel;
    int steps = kernel->loop_count ? tuner->machine.count - 1 : 0;
    if (decision->tunable_count != kernel->tunable_count || decision->step_count != steps)
        return sq_fail(
            error, SEQTUNE_ILLEGAL,
            "the decision has %d tunables and %d steps; %s on this machine has %d and %d",
            decision->tunable_count, decision->step_count, kernel->name, kernel->tunable_count,
            steps);
    return tuner->model->form->check(tuner, sizes, decision, error);
}

seqtune_status seqtune_tuner_check(const seqtune_tuner *tuner, const int64_t *given,
                                   size_t size_count, const seqtune_decision *decision,
                                   seqtune_error *error) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    SQ_TRY(sq_tuner_sizes(tuner, given, size_count, sizes, error));
    return sq_tuner_check(tuner, sizes, decision, error);
}
