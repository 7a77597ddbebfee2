/* Choosing and recording: check the arguments, look in the memo, and else enter and steer. */
#include "autotuner/space.h"
#include "autotuner/state.h"
#include "search/strategy.h"

static bool fits_memo(const seqtune_autotuner *autotuner, const int64_t *sizes, size_t size_count,
                      const seqtune_decision *decision) {
    return autotuner && size_count == autotuner->memo.size_count && (sizes || !size_count) &&
           decision && decision->size >= sizeof *decision;
}

sq_recall sq_autotuner_recall(const seqtune_autotuner *autotuner, const int64_t *sizes,
                              size_t size_count, seqtune_decision *decision) {
    if (!fits_memo(autotuner, sizes, size_count, decision)) return SQ_FORGOTTEN;
    return sq_memo_recall(&autotuner->memo, sizes, true, decision);
}

sq_recall sq_autotuner_peek(const seqtune_autotuner *autotuner, const int64_t *sizes,
                            size_t size_count, seqtune_decision *decision) {
    if (!fits_memo(autotuner, sizes, size_count, decision)) return SQ_FORGOTTEN;
    return sq_memo_recall(&autotuner->memo, sizes, false, decision);
}

static seqtune_status take_sizes(const seqtune_autotuner *autotuner, const int64_t *given,
                                 size_t count, int64_t *sizes, seqtune_error *error) {
    if (!autotuner) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the autotuner is NULL");
    return sq_space_sizes(autotuner->steering.history.tuner, given, count, sizes, error);
}

static void forget_if_upset(seqtune_autotuner *autotuner) {
    sq_autotuner_learned(autotuner, autotuner->steering.history.entry_count);
}

/* Between enter and leave. */
static seqtune_status steer_and_keep(seqtune_autotuner *autotuner, const int64_t *given,
                                     const int64_t *sizes, sq_purpose purpose, sq_choice *choice,
                                     seqtune_error *error) {
    seqtune_status status = sq_steer(&autotuner->steering, sizes, purpose, choice, error);
    forget_if_upset(autotuner);
    if (!status && purpose != SQ_TO_GUESS && choice->state)
        sq_memo_keep(&autotuner->memo, given, &choice->decision, choice->state, choice->countdown);
    return status;
}

/* It is apart from choose so that a settled call does not set up its large frame. */
__attribute__((noinline)) static seqtune_status
steer(seqtune_autotuner *autotuner, const int64_t *given, size_t size_count, sq_purpose purpose,
      seqtune_decision *decision, int *is_trial, seqtune_error *error) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    SQ_TRY(take_sizes(autotuner, given, size_count, sizes, error));
    SQ_TRY(sq_decision_usable(decision, error));
    sq_choice choice;
    choice.decision.size = sizeof choice.decision, choice.state = SQ_SETTLED;
    seqtune_status status = SEQTUNE_OK;
    if (sq_autotuner_enter(autotuner)) {
        status = steer_and_keep(autotuner, given, sizes, purpose, &choice, error);
        sq_autotuner_leave(autotuner);
    } else if (!sq_autotuner_peek(autotuner, given, size_count, &choice.decision)) {
        status = sq_space_decide(autotuner->steering.history.tuner, sizes, &choice.decision, error);
    }
    SQ_TRY(status);
    sq_decision_copy(decision, &choice.decision);
    if (is_trial) *is_trial = choice.state == SQ_FORGOTTEN;
    return SEQTUNE_OK;
}

seqtune_status seqtune_autotuner_choose(seqtune_autotuner *autotuner, const int64_t *sizes,
                                        size_t size_count, seqtune_decision *decision,
                                        int *is_trial, seqtune_error *error) {
    if (!sq_autotuner_recall(autotuner, sizes, size_count, decision))
        return steer(autotuner, sizes, size_count, SQ_TO_CALL, decision, is_trial, error);
    if (is_trial) *is_trial = 0;
    return SEQTUNE_OK;
}

seqtune_status seqtune_autotuner_best(seqtune_autotuner *autotuner, const int64_t *sizes,
                                      size_t size_count, seqtune_decision *decision,
                                      seqtune_error *error) {
    if (sq_autotuner_peek(autotuner, sizes, size_count, decision)) return SEQTUNE_OK;
    return steer(autotuner, sizes, size_count, SQ_TO_GUESS, decision, NULL, error);
}

static seqtune_status record(seqtune_autotuner *autotuner, const int64_t *given, size_t size_count,
                             const seqtune_decision *decision, sq_report report, double seconds,
                             seqtune_error *error) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    SQ_TRY(take_sizes(autotuner, given, size_count, sizes, error));
    SQ_TRY(sq_decision_usable(decision, error));
    sq_choice kept;
    sq_recall state = sq_memo_recall(&autotuner->memo, given, false, &kept.decision);
    bool is_answer = state && report == SQ_RAN && sq_decision_equal(&kept.decision, decision);
    if (is_answer && state == SQ_COMPLETE) return SEQTUNE_OK;
    sq_steering *steering = &autotuner->steering;
    SQ_TRY(sq_tuner_check(steering->history.tuner, sizes, decision, error));
    if (!sq_autotuner_enter(autotuner)) return SEQTUNE_OK;
    size_t before = steering->history.entry_count;
    seqtune_status status = sq_steering_record(steering, sizes, decision, report, seconds, error);
    /* A program that records every call soon has nothing more to tell, and the memo should know. */
    if (!status && is_answer && steering->history.entry_count == before)
        steer_and_keep(autotuner, given, sizes, SQ_TO_REMEMBER, &kept, NULL);
    forget_if_upset(autotuner);
    sq_autotuner_leave(autotuner);
    return status;
}

seqtune_status seqtune_autotuner_record(seqtune_autotuner *autotuner, const int64_t *sizes,
                                        size_t size_count, const seqtune_decision *decision,
                                        double seconds, seqtune_error *error) {
    SQ_TRY(sq_seconds_usable(seconds, error));
    return record(autotuner, sizes, size_count, decision, SQ_RAN, seconds, error);
}

seqtune_status seqtune_autotuner_record_measured(seqtune_autotuner *autotuner, const int64_t *sizes,
                                                 size_t size_count,
                                                 const seqtune_decision *decision, double seconds,
                                                 seqtune_error *error) {
    SQ_TRY(sq_seconds_usable(seconds, error));
    return record(autotuner, sizes, size_count, decision, SQ_WAS_MEASURED, seconds, error);
}

seqtune_status seqtune_autotuner_record_failure(seqtune_autotuner *autotuner, const int64_t *sizes,
                                                size_t size_count, const seqtune_decision *decision,
                                                seqtune_error *error) {
    return record(autotuner, sizes, size_count, decision, SQ_FAILED_FOR_GOOD, 0, error);
}

seqtune_status seqtune_autotuner_record_passing_failure(seqtune_autotuner *autotuner,
                                                        const int64_t *sizes, size_t size_count,
                                                        const seqtune_decision *decision,
                                                        seqtune_error *error) {
    return record(autotuner, sizes, size_count, decision, SQ_FAILED_IN_PASSING, 0, error);
}

static seqtune_status reset(seqtune_autotuner *autotuner, const int64_t *sizes,
                            seqtune_error *error) {
    SQ_TRY(sq_autotuner_enter_or_fail(autotuner, error));
    seqtune_status status = sq_steering_reset(&autotuner->steering, sizes, error);
    forget_if_upset(autotuner);
    sq_autotuner_leave(autotuner);
    return status;
}

seqtune_status seqtune_autotuner_reset(seqtune_autotuner *autotuner, const int64_t *given,
                                       size_t size_count, seqtune_error *error) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    SQ_TRY(take_sizes(autotuner, given, size_count, sizes, error));
    return reset(autotuner, sizes, error);
}

seqtune_status seqtune_autotuner_reset_all(seqtune_autotuner *autotuner, seqtune_error *error) {
    return reset(autotuner, NULL, error);
}
