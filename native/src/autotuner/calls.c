/* Choosing and recording: check the arguments, look in the memo, and else enter and steer. */
#include "autotuner/state.h"
#include "search/strategy.h"

sq_recall sq_autotuner_recall(const seqtune_autotuner *autotuner, const int64_t *sizes,
                              size_t size_count, seqtune_decision *decision) {
    if (!autotuner || size_count != autotuner->memo.size_count || (size_count && !sizes) ||
        !decision || decision->size < sizeof *decision)
        return SQ_FORGOTTEN;
    return sq_memo_recall(&autotuner->memo, sizes, decision);
}

static seqtune_status take_sizes(const seqtune_autotuner *autotuner, const int64_t *given,
                                 size_t count, int64_t *sizes, seqtune_error *error) {
    if (!autotuner) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the autotuner is NULL");
    return sq_tuner_sizes(autotuner->steering.history.tuner, given, count, sizes, error);
}

/* It is apart from choose so that a settled call does not set up its large frame. */
__attribute__((noinline)) static seqtune_status steer(seqtune_autotuner *autotuner,
                                                      const int64_t *given, size_t size_count,
                                                      bool may_try, seqtune_decision *decision,
                                                      int *is_trial, seqtune_error *error) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    SQ_TRY(take_sizes(autotuner, given, size_count, sizes, error));
    SQ_TRY(sq_decision_usable(decision, error));
    seqtune_decision answer;
    answer.size = sizeof answer;
    sq_recall state;
    if (!sq_autotuner_enter(autotuner)) {
        if (is_trial) *is_trial = 0;
        return seqtune_tuner_decide(autotuner->steering.history.tuner, given, size_count, decision,
                                    error);
    }
    seqtune_status status = sq_steer(&autotuner->steering, sizes, may_try, &answer, &state, error);
    if (!status && may_try && state) sq_memo_keep(&autotuner->memo, given, &answer, state);
    sq_autotuner_leave(autotuner);
    SQ_TRY(status);
    sq_decision_copy(decision, &answer);
    if (is_trial) *is_trial = state == SQ_FORGOTTEN;
    return SEQTUNE_OK;
}

seqtune_status seqtune_autotuner_choose(seqtune_autotuner *autotuner, const int64_t *sizes,
                                        size_t size_count, seqtune_decision *decision,
                                        int *is_trial, seqtune_error *error) {
    if (!sq_autotuner_recall(autotuner, sizes, size_count, decision))
        return steer(autotuner, sizes, size_count, true, decision, is_trial, error);
    if (is_trial) *is_trial = 0;
    return SEQTUNE_OK;
}

seqtune_status seqtune_autotuner_best(seqtune_autotuner *autotuner, const int64_t *sizes,
                                      size_t size_count, seqtune_decision *decision,
                                      seqtune_error *error) {
    if (sq_autotuner_recall(autotuner, sizes, size_count, decision)) return SEQTUNE_OK;
    return steer(autotuner, sizes, size_count, false, decision, NULL, error);
}

static seqtune_status record(seqtune_autotuner *autotuner, const int64_t *given, size_t size_count,
                             const seqtune_decision *decision, double seconds,
                             seqtune_error *error) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    SQ_TRY(take_sizes(autotuner, given, size_count, sizes, error));
    SQ_TRY(sq_decision_usable(decision, error));
    seqtune_decision answer;
    sq_recall state = sq_memo_recall(&autotuner->memo, given, &answer);
    bool is_answer = state && seconds > 0 && sq_decision_equal(&answer, decision);
    if (is_answer && state == SQ_COMPLETE) return SEQTUNE_OK;
    SQ_TRY(sq_tuner_check(autotuner->steering.history.tuner, sizes, decision, error));
    sq_steering *steering = &autotuner->steering;
    bool upset = false;
    if (!sq_autotuner_enter(autotuner)) return SEQTUNE_OK;
    size_t before = steering->history.entry_count;
    seqtune_status status = sq_steering_record(steering, sizes, decision, seconds, &upset, error);
    if (upset) sq_memo_forget_all(&autotuner->memo);
    answer.size = sizeof answer;
    if (!status && is_answer && steering->history.entry_count == before &&
        !sq_steer(steering, sizes, true, &answer, &state, NULL) && state)
        sq_memo_keep(&autotuner->memo, given, &answer, state);
    sq_autotuner_leave(autotuner);
    return status;
}

seqtune_status seqtune_autotuner_record(seqtune_autotuner *autotuner, const int64_t *sizes,
                                        size_t size_count, const seqtune_decision *decision,
                                        double seconds, seqtune_error *error) {
    SQ_TRY(sq_seconds_usable(seconds, error));
    return record(autotuner, sizes, size_count, decision, seconds, error);
}

seqtune_status seqtune_autotuner_record_failure(seqtune_autotuner *autotuner, const int64_t *sizes,
                                                size_t size_count, const seqtune_decision *decision,
                                                seqtune_error *error) {
    return record(autotuner, sizes, size_count, decision, SEQTUNE_UNKNOWN, error);
}
