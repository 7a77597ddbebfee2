#include "autotuner/steering.h"

#include "autotuner/advice.h"
#include "autotuner/entries.h"
#include "autotuner/failures.h"
#include "autotuner/neighbours.h"
#include "autotuner/race.h"
#include "autotuner/recheck.h"
#include "autotuner/runs.h"
#include "autotuner/skipping.h"
#include "autotuner/space.h"

#define LENDERS 4 /* nearest cases whose best is considered when there is no room for a new one */
/* Of one case in one process. Later changes are not stored, so that a machine which keeps changing
 * does not fill the store. */
#define MAX_REOPENINGS 4

static bool takes_timings(const sq_history *history) {
    return sq_counted_entries(history) < SQ_TUNED_ENTRIES;
}

static bool takes_cases(const sq_history *history) {
    return takes_timings(history) && history->case_count < SQ_TUNED_CASES;
}

static bool is_legal(const sq_history *history, const int64_t *sizes,
                     const seqtune_decision *decision) {
    return sq_tuner_check(history->tuner, sizes, decision, NULL) == SEQTUNE_OK;
}

static seqtune_status advise(sq_history *history, sq_case *own, const int64_t *sizes,
                             sq_question question, seqtune_decision *decision,
                             seqtune_error *error) {
    return (history->configurations.step_count ? sq_tree_advise : sq_flat_advise)(
        history, own, sizes, question, decision, error);
}

/* A case gets one more trial for each configuration that was added since its win. */
static size_t budget(const sq_steering *steering, const sq_trial *winner) {
    size_t trials = steering->trials, offered = steering->history.offered;
    if (!winner || !winner->offered || offered <= winner->offered) return trials;
    size_t added = offered - winner->offered;
    size_t wanted = winner->tried + (added < trials ? added : trials);
    return wanted > trials ? wanted : trials;
}

/* A win that was stored with a smaller budget does not end this one's trials. Nor does one over a
 * configuration that has only failed, at other sizes than these. */
static bool is_settled(const sq_steering *steering, sq_case *own) {
    const sq_trial *winner = sq_race_winner(&steering->history, own);
    if (!winner || winner->failed) return false;
    for (const sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++)
        if (trial->misses && !trial->repeat_count && sq_trial_usable(trial))
            own->progress = SQ_RACING;
    if (own->progress != SQ_AS_STORED) return own->progress == SQ_FINISHED;
    size_t tried = sq_race_tried(own), beaten = winner->tried < tried ? winner->tried : tried;
    return beaten >= budget(steering, winner) || (own->exhausted && beaten == tried);
}

/* What failed in passing was not beaten, so the next process goes on with the trials. */
static seqtune_status name_winner(sq_history *history, int number, uint32_t configuration,
                                  seqtune_error *error) {
    sq_case *own = history->cases[number];
    sq_entry entry = {(uint32_t)number, .kind = SQ_WON, .offered = history->offered};
    for (const sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++) {
        if (trial->round > entry.number) entry.number = trial->round;
        entry.tried += trial->legal && (trial->configuration == configuration ||
                                        !sq_failed_in_passing(history, own, trial->configuration));
    }
    entry.number += entry.number < UINT16_MAX - 1;
    const sq_trial *last = sq_race_winner(history, own);
    if (!last || last->configuration != configuration || last->tried != entry.tried ||
        last->offered != entry.offered)
        SQ_TRY(sq_history_add(history, entry, configuration, own->sizes, error));
    own->progress = SQ_FINISHED;
    return SEQTUNE_OK;
}

/* Sets `planned`, or else `exhausted`. */
static seqtune_status plan(sq_steering *steering, sq_case *own, seqtune_error *error) {
    sq_history *history = &steering->history;
    sq_question question = steering->trials > 1 ? SQ_NEXT_TRIAL : SQ_LIKELY_BEST;
    seqtune_decision decision;
    decision.size = sizeof decision;
    seqtune_status status = own->trial_count < SQ_TUNED_TRIALS
                                ? advise(history, own, own->sizes, question, &decision, error)
                                : SEQTUNE_EXHAUSTED;
    own->exhausted = status == SEQTUNE_EXHAUSTED;
    if (own->exhausted) return SEQTUNE_OK;
    SQ_TRY(status);
    return sq_history_configuration(history, &decision, &own->planned, error);
}

static bool wants_trial(const sq_steering *steering, sq_case *own) {
    const sq_history *history = &steering->history;
    return !own->exhausted && !sq_race_untimed(own, true) &&
           (!sq_race_leader(history, own) ||
            sq_race_tried(own) < budget(steering, sq_race_winner(history, own)));
}

/* Takes a focused case one step on. `*next` is the configuration to time; or SQ_NONE if there is
 * none, or if it would be a new one and `may_plan` is false. */
static seqtune_status advance(sq_steering *steering, int number, bool may_plan, uint32_t *next,
                              seqtune_error *error) {
    sq_history *history = &steering->history;
    sq_case *own = history->cases[number];
    *next = SQ_NONE;
    if (!steering->trials || !takes_timings(history) || is_settled(steering, own))
        return SEQTUNE_OK;
    while (wants_trial(steering, own)) {
        if (!may_plan) return SEQTUNE_OK;
        if (own->planned == SQ_NONE) {
            SQ_TRY(plan(steering, own, error));
            if (steering->recheck) SQ_TRY(sq_skip_if_hopeless(history, own, error));
        }
        const sq_trial *winner = sq_race_winner(history, own);
        if (own->planned != SQ_NONE && !(winner && winner->failed)) own->progress = SQ_RACING;
        if ((*next = own->planned) != SQ_NONE || is_settled(steering, own)) return SEQTUNE_OK;
    }
    sq_reconsider_skips(history, own);
    const sq_trial *trial = sq_race_untimed(own, true), *leader = sq_race_leader(history, own),
                   *last = sq_race_winner(history, own);
    /* A winner that has failed at these sizes stays the winner at the case's others. Here the
     * runner-up stands in, with no new race. */
    bool stands_in = last && last->failed;
    if (!trial && leader)
        trial = stands_in ? sq_race_untimed(own, false) : sq_race_repeat(history, own, leader);
    if (trial) *next = trial->configuration;
    if (trial || !leader || stands_in) return SEQTUNE_OK;
    seqtune_decision winner;
    winner.size = sizeof winner;
    SQ_TRY(advise(history, own, own->sizes, SQ_WINNER, &winner, error));
    return name_winner(history, number, (uint32_t)sq_seen_find(&history->configurations, &winner),
                       error);
}

/* A forecast costs too much to make at every call, as it would be once sizes stop getting cases. */
static bool borrow_nearest(const sq_history *history, const int64_t *sizes,
                           seqtune_decision *decision) {
    sq_case *near[LENDERS];
    float distances[LENDERS];
    size_t count = sq_cases_near(history, NULL, sizes, LENDERS, near, distances);
    for (size_t at = 0; at < count; at++) {
        const sq_trial *best = sq_race_favourite(history, near[at]);
        if (!best) continue;
        sq_seen_get(&history->configurations, best->configuration, decision);
        if (is_legal(history, sizes, decision)) return true;
    }
    return false;
}

/* For a case, or for sizes that have none: what to run, with no regard to what it would teach. */
static seqtune_status guess(sq_history *history, sq_case *own, const int64_t *sizes,
                            const seqtune_decision *first, seqtune_decision *decision,
                            seqtune_error *error) {
    const sq_trial *best = own ? sq_race_best(history, own) : NULL;
    if (best) {
        sq_seen_get(&history->configurations, best->configuration, decision);
        return SEQTUNE_OK;
    }
    bool is_full = !own && !takes_cases(history) && !first->step_count;
    if (is_full && borrow_nearest(history, sizes, decision)) return SEQTUNE_OK;
    if (is_full || !history->configurations.count) {
        sq_decision_copy(decision, first);
        return SEQTUNE_OK;
    }
    seqtune_status status =
        advise(history, own, own ? own->sizes : sizes, SQ_LIKELY_BEST, decision, error);
    if (status != SEQTUNE_EXHAUSTED) return status;
    if (own) sq_failures_pardon(history, own, SQ_NONE, sizes); /* the next call may fare better */
    return sq_fail(error, SEQTUNE_NOTHING_FITS,
                   "nothing fits: every legal configuration of %.80s has failed at these sizes",
                   history->tuner->model->kernel.name);
}

static seqtune_status steer_case(sq_steering *steering, int number, const int64_t *sizes,
                                 sq_purpose purpose, const seqtune_decision *first,
                                 sq_choice *choice, seqtune_error *error) {
    sq_history *history = &steering->history;
    sq_case *own = number < 0 ? NULL : history->cases[number];
    uint32_t next = SQ_NONE;
    if (own) sq_case_focus(history, own, sizes);
    if (own && purpose != SQ_TO_GUESS) SQ_TRY(advance(steering, number, true, &next, error));
    const sq_trial *best = own && next == SQ_NONE ? sq_race_best(history, own) : NULL;
    choice->countdown = best && steering->trials && steering->recheck ? &own->countdown : NULL;
    if (next != SQ_NONE) {
        const sq_trial *trial = sq_case_trial(own, next);
        if (history->first_runs[next] != SQ_WARM)
            history->first_runs[next] = trial && !trial->ran_warm ? trial->warm_ups : 0;
    } else if (choice->countdown && purpose == SQ_TO_CALL) {
        next = sq_recheck_next(history, own, best, steering->recheck);
    }
    if (next != SQ_NONE) {
        sq_seen_get(&history->configurations, next, &choice->decision);
        choice->state = SQ_FORGOTTEN;
        return SEQTUNE_OK;
    }
    bool complete = own ? !takes_timings(history) || (best && best->repeat_count == SQ_MAX_REPEATS)
                        : !takes_cases(history);
    choice->state = complete ? SQ_COMPLETE : SQ_SETTLED;
    return guess(history, own, sizes, first, &choice->decision, error);
}

seqtune_status sq_steer(sq_steering *steering, const int64_t *sizes, sq_purpose purpose,
                        sq_choice *choice, seqtune_error *error) {
    sq_history *history = &steering->history;
    seqtune_decision first, *decision = &choice->decision;
    first.size = decision->size = sizeof first;
    SQ_TRY(sq_space_decide(history->tuner, sizes, &first, error));
    int number = sq_case_find(history, sizes, &first);
    if (number >= 0) {
        SQ_TRY(steer_case(steering, number, sizes, purpose, &first, choice, error));
        if (!is_legal(history, sizes, decision)) number = -1; /* so these sizes need their own */
    }
    if (number < 0) {
        if (purpose != SQ_TO_GUESS && steering->trials && takes_cases(history))
            SQ_TRY(sq_history_open_case(history, sizes, &number, error));
        SQ_TRY(steer_case(steering, number, sizes, purpose, &first, choice, error));
    }
    decision->basis = first.basis;
    /* A store holds no footprints. */
    return first.step_count ? sq_tree_refit(history->tuner, sizes, sizes, decision, error)
                            : SEQTUNE_OK;
}

/* A program may record what it did not choose. That wins only with repeats and a clear lead. */
static seqtune_status challenge(sq_history *history, int number, const sq_trial *trial,
                                seqtune_error *error) {
    const sq_case *own = history->cases[number];
    const sq_trial *winner = sq_race_winner(history, own);
    if (trial == winner || !sq_trial_usable(trial) || !winner->repeat_count ||
        own->replacement != SQ_NONE ||
        (trial->repeat_count < SQ_SURE_REPEATS && !trial->measured) ||
        sq_race_close(trial, winner, sq_race_noise(history, own)))
        return SEQTUNE_OK;
    return name_winner(history, number, trial->configuration, error);
}

/* If a rival has won a duel that was no play-off, the case's timings were of a machine that is
 * gone, and it starts again. */
static seqtune_status record_recheck(sq_history *history, int number, float log_time,
                                     seqtune_error *error) {
    sq_case *own = history->cases[number];
    bool played_off = own->recheck.plays_off;
    uint32_t loser = own->recheck.incumbent, winner = sq_recheck_record(history, own, log_time);
    if (winner == SQ_NONE) return SEQTUNE_OK;
    if (played_off && takes_timings(history)) return name_winner(history, number, winner, error);
    if (own->reopenings == MAX_REOPENINGS || own->generation == INT32_MAX ||
        !takes_timings(history)) {
        own->replacement = winner, own->progress = SQ_FINISHED;
        history->is_upset = true;
        return SEQTUNE_OK;
    }
    own->reopenings++;
    uint32_t pair[] = {loser, winner};
    double seconds[2];
    for (int at = 0; at < 2; at++)
        seconds[at] = exp(fmax(fmin(sq_case_trial(own, pair[at])->rechecked_log, 700), -700));
    SQ_TRY(sq_case_reopen(history, number, loser, winner, error));
    for (int at = 0; at < 2; at++) {
        sq_entry entry = {(uint32_t)number, .kind = SQ_TIMED, .seconds = seconds[at]};
        SQ_TRY(sq_history_add(history, entry, pair[at], own->sizes, error));
    }
    return SEQTUNE_OK;
}

static seqtune_status add_report(sq_history *history, int number, uint32_t configuration,
                                 const int64_t *sizes, sq_report report, double seconds,
                                 seqtune_error *error) {
    sq_case *own = history->cases[number];
    sq_trial *trial = sq_case_trial(own, configuration);
    sq_entry entry = {(uint32_t)number, .kind = SQ_FAILED};
    if (report == SQ_FAILED_IN_PASSING) {
        SQ_TRY(sq_history_trial(history, own, configuration, &trial, error));
        return sq_failure_note(history, own, trial, sizes, false, error);
    }
    if (report != SQ_FAILED_FOR_GOOD) {
        uint8_t first_run = history->first_runs[configuration];
        history->first_runs[configuration] = SQ_WARM;
        entry.seconds = seconds;
        entry.kind = report == SQ_WAS_MEASURED     ? SQ_MEASURED
                     : first_run == SQ_WARM        ? SQ_TIMED
                     : first_run < SQ_MAX_WARM_UPS ? SQ_WARM_UP
                                                   : SQ_COLD;
        entry.number = entry.kind == SQ_WARM_UP ? first_run : trial ? trial->repeat_count : 0;
    }
    return sq_history_add(history, entry, configuration, sizes, error);
}

/* The case that takes a report, or -1 if there is no room for a timing. A measured time keeps to
 * its exact sizes, since no repeats will tell how time grows with them. */
static seqtune_status case_for(sq_history *history, const int64_t *sizes,
                               const seqtune_decision *decision, sq_report report, int *number,
                               seqtune_error *error) {
    seqtune_decision first;
    first.size = sizeof first;
    SQ_TRY(sq_space_decide(history->tuner, sizes, &first, error));
    *number = report == SQ_WAS_MEASURED ? sq_history_case(history, sizes)
                                        : sq_case_find(history, sizes, &first);
    if (*number >= 0 && is_legal(history, history->cases[*number]->sizes, decision))
        return SEQTUNE_OK;
    *number = -1;
    if (report < SQ_FAILED_FOR_GOOD && !takes_cases(history)) return SEQTUNE_OK;
    return sq_history_open_case(history, sizes, number, error);
}

seqtune_status sq_steering_record(sq_steering *steering, const int64_t *sizes,
                                  const seqtune_decision *decision, sq_report report,
                                  double seconds, seqtune_error *error) {
    sq_history *history = &steering->history;
    bool failed = report >= SQ_FAILED_FOR_GOOD;
    int number;
    SQ_TRY(case_for(history, sizes, decision, report, &number, error));
    if (number < 0) return SEQTUNE_OK;
    sq_case *own = history->cases[number];
    uint32_t configuration = (uint32_t)sq_seen_find(&history->configurations, decision), next;
    if (!failed && configuration != SQ_NONE) sq_failures_pardon(history, own, configuration, sizes);
    sq_case_focus(history, own, sizes);
    if (sq_recheck_awaits(own, configuration)) {
        float log_time = failed ? INFINITY : sq_run_log(history, own, sizes, seconds);
        SQ_TRY(record_recheck(history, number, log_time, error));
        if (!failed) return SEQTUNE_OK;
    }
    if (!failed && !takes_timings(history)) return SEQTUNE_OK;
    if (!sq_case_trial(own, configuration)) {
        if (!failed && own->trial_count >= SQ_TUNED_TRIALS) return SEQTUNE_OK;
        SQ_TRY(sq_history_room(history, own, error));
        SQ_TRY(sq_history_configuration(history, decision, &configuration, error));
    }
    size_t before = history->entry_count;
    SQ_TRY(add_report(history, number, configuration, sizes, report, seconds, error));
    if (history->entry_count == before && !failed) return SEQTUNE_OK;
    sq_case_focus(history, own, sizes);
    /* With no trials there are no winners, and any timing may change an answer. */
    history->is_upset |= !steering->trials;
    return is_settled(steering, own)
               ? challenge(history, number, sq_case_trial(own, configuration), error)
               : advance(steering, number, false, &next, error);
}

seqtune_status sq_steering_reset(sq_steering *steering, const int64_t *sizes,
                                 seqtune_error *error) {
    sq_history *history = &steering->history;
    for (size_t at = 0; at < history->case_count; at++) {
        sq_case *own = history->cases[at];
        if (!own->trial_count || (sizes && !sq_sizes_alike(history, own->sizes, sizes))) continue;
        SQ_TRY(sq_history_reset(history, (int)at, own->generation + 1, error));
        own->reopenings = 0;
    }
    return SEQTUNE_OK;
}
