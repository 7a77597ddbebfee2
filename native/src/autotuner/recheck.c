/* Every so many calls, the incumbent is timed, and each rival earns an equal credit. One that has
 * earned its own time is then timed in turn with the incumbent, until it loses or has clearly won.
 * So the nearest rivals are seen most often. If the incumbent's time has changed, all rivals are
 * due at once, and go into debt.
 *
 * A case that was opened again has shown that it lasts, so a small lead is worth finding. Its new
 * winner has a play-off with each rival that was nearly as fast in the race: a duel that the
 * faster wins by any lead. That costs little, since the two are close, and so needs no credit.
 *
 * Time is counted in calls of the incumbent. Nothing here reads a clock or draws a random number,
 * so equal timings give equal choices. */
#include "autotuner/recheck.h"

#include <string.h>

#include "autotuner/settings.h"

enum { INCUMBENT, RIVAL };

#define RIVALS_CREDIT 2.0f /* for each timing of the incumbent */
#define MAX_LAPSES 8       /* each timing that does not come doubles the wait for the next */

static float latest_log(const sq_recheck *check, const sq_trial *trial) {
    if (trial->was_rechecked) return trial->rechecked_log;
    return sq_trial_runs(trial) ? trial->log_time : check->usual_log;
}

static float in_calls(const sq_recheck *check, float log_time) {
    return expf(fminf(log_time - check->usual_log, 30));
}

static float overhead(const sq_recheck *check) { return in_calls(check, logf(SQ_TIMING_SECONDS)); }

static bool needs_warm_up(const sq_history *history, const sq_trial *trial) {
    return history->first_runs[trial->configuration] != SQ_WARM && !trial->warm_up_counts;
}

/* What its next timing is expected to take. After failures, it is tried ever more rarely. */
static float price(const sq_history *history, const sq_recheck *check, const sq_trial *trial) {
    float calls = fmaxf(in_calls(check, latest_log(check, trial)), 1) + overhead(check);
    if (needs_warm_up(history, trial) && trial->warm_ups)
        calls += in_calls(check, logf(trial->warm_up_seconds / trial->warm_ups));
    return calls * powf(SQ_FAILURE_BACKOFF, fminf(trial->misses, 16));
}

static bool is_rival(const sq_recheck *check, const sq_trial *trial) {
    return trial->legal && !trial->failed_for_good && trial->configuration != check->incumbent;
}

static void set_countdown(sq_case *own, float calls, uint32_t asked) {
    own->recheck.asked = asked;
    atomic_store(&own->countdown.calls, (int32_t)fminf(calls, 1e9f));
    atomic_store(&own->countdown.awaits_timing, asked != SQ_NONE);
}

/* From 0 to 1, with no order that work could follow. */
static float scattered(uint32_t number) {
    uint32_t mixed = number * 0x9e3779b9u;
    return (float)((mixed ^ mixed >> 15) * 0x85ebca6bu >> 8) / (1 << 24);
}

/* Up to three calls, so that work which has a period is shared alike. */
static float gap(sq_recheck *check) { return floorf(4 * scattered(++check->gaps)); }

/* Calls after which a timing that was asked for is given up. */
static float patience(const sq_recheck *check) { return ldexpf(check->interval, check->lapses); }

static void start_duel(sq_recheck *check, uint32_t rival) {
    check->plays_off &= rival != SQ_NONE;
    check->rival = rival, check->pairs = 0, check->sum = check->squares = 0;
    check->has_log[INCUMBENT] = check->has_log[RIVAL] = false;
}

static void seat(sq_recheck *check, const sq_trial *incumbent) {
    check->usual_log = latest_log(check, incumbent);
    check->incumbent = incumbent->configuration, check->odd_timings = 0;
    start_duel(check, SQ_NONE);
}

/* The cheapest of those that are due or, with `by_credit`, have earned a timing. */
static uint32_t next_rival(const sq_history *history, sq_case *own, bool by_credit) {
    sq_trial *next = NULL;
    float least = INFINITY;
    for (sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++) {
        if (!is_rival(&own->recheck, trial)) continue;
        float cost = price(history, &own->recheck, trial);
        if (!trial->is_due && !(by_credit && trial->credit >= cost)) continue;
        cost += fminf(latest_log(&own->recheck, trial) - own->recheck.usual_log, 0);
        if (cost < least) least = cost, next = trial;
    }
    return next ? next->configuration : SQ_NONE;
}

static void start_play_offs(const sq_history *history, sq_case *own, const sq_trial *winner) {
    sq_recheck *check = &own->recheck;
    for (sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++)
        trial->is_due = is_rival(check, trial) && sq_trial_usable(trial) && trial->repeat_count &&
                        trial->log_time - winner->log_time < SQ_CHANGED_TIME;
    start_duel(check, next_rival(history, own, false));
    check->plays_off = check->rival != SQ_NONE;
}

uint32_t sq_recheck_next(const sq_history *history, sq_case *own, const sq_trial *answer,
                         float share) {
    sq_recheck *check = &own->recheck;
    if (!check->started) seat(check, answer);
    check->interval = (1 + RIVALS_CREDIT + overhead(check)) / share;
    if (!check->started) {
        check->started = true;
        if (own->reopenings && answer->repeat_count) start_play_offs(history, own, answer);
        set_countdown(own, check->plays_off ? 0 : check->interval, SQ_NONE);
    }
    if (sq_countdown_passes(&own->countdown)) return SQ_NONE;
    bool has_lapsed = check->asked != SQ_NONE;
    check->lapses += has_lapsed && check->lapses < MAX_LAPSES;
    if (answer->configuration != check->incumbent) seat(check, answer);
    const sq_trial *rival = sq_case_trial(own, check->rival);
    if (has_lapsed || (rival && !is_rival(check, rival))) start_duel(check, SQ_NONE);
    /* Who goes first follows the Thue-Morse sequence, which no short period in the work aliases. */
    bool rivals_turn =
        check->has_log[INCUMBENT] || (!check->has_log[RIVAL] && __builtin_parity(check->pairs));
    uint32_t next = check->rival != SQ_NONE && rivals_turn ? check->rival : check->incumbent;
    set_countdown(own, patience(check), own->trial_count > 1 ? next : SQ_NONE);
    return check->asked;
}

/* Credit is not stored, so each rival starts with a part of its price, which the noise of the first
 * timing picks. Many short runs then re-check as one long run does. */
static void give_first_credit(const sq_history *history, sq_case *own, float log_time) {
    uint32_t noise;
    memcpy(&noise, &log_time, sizeof noise);
    for (sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++) {
        float cost = price(history, &own->recheck, trial);
        if (cost < SQ_DEAREST_DUE) trial->credit += scattered(noise++) * cost;
    }
    own->recheck.has_credit = true;
}

static void give_credit(const sq_history *history, sq_case *own) {
    float each = RIVALS_CREDIT / (float)(own->trial_count - 1);
    for (sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++)
        trial->credit = fminf(trial->credit + each, 2 * price(history, &own->recheck, trial));
}

static void make_all_due(const sq_history *history, sq_case *own) {
    for (sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++) {
        float cost = price(history, &own->recheck, trial);
        trial->is_due = !(trial->failed && trial->misses) && cost < SQ_DEAREST_DUE &&
                        trial->credit > -SQ_DEBT * cost;
    }
}

/* A timing of the incumbent that is in no duel yet. Returns whether more are wanted at once. */
static bool watch_incumbent(const sq_history *history, sq_case *own, float log_time) {
    sq_recheck *check = &own->recheck;
    float change = log_time - check->usual_log;
    int sign = (change > SQ_CHANGED_TIME) - (change < -SQ_CHANGED_TIME);
    if (!check->has_credit) give_first_credit(history, own, log_time);
    if (!check->odd_timings) give_credit(history, own);
    bool goes_on = sign * check->odd_timings > 0;
    /* Of the odd timings in a row, the least odd becomes the usual one. */
    if (!goes_on || fabsf(change) < fabsf(check->logs[RIVAL] - check->usual_log))
        check->logs[RIVAL] = log_time;
    check->odd_timings = (int8_t)(goes_on              ? check->odd_timings + sign
                                  : check->odd_timings ? 0
                                                       : sign);
    if (check->odd_timings * sign == SQ_SURE_REPEATS) {
        check->usual_log = check->logs[RIVAL], check->odd_timings = 0;
        make_all_due(history, own);
    }
    if (check->odd_timings) return true;
    start_duel(check, next_rival(history, own, true));
    check->logs[INCUMBENT] = log_time, check->has_log[INCUMBENT] = check->rival != SQ_NONE;
    return check->rival != SQ_NONE;
}

typedef enum outcome { UNDECIDED, LOST, WON } outcome;

/* A sequential t-test on the pairs' differences. They are clipped, so that one disturbed timing
 * weighs no more than a clear difference. */
static outcome judge_pair(sq_recheck *check, sq_trial *rival) {
    float difference = check->logs[RIVAL] - check->logs[INCUMBENT];
    /* One that was faster than the incumbent now is must not lose by two disturbed timings. */
    if (!check->pairs) {
        float least =
            fminf(latest_log(check, rival), sq_trial_runs(rival) ? rival->log_time : INFINITY);
        check->is_favoured = least < check->usual_log - SQ_CHANGED_TIME / 2;
    }
    rival->rechecked_log = check->logs[RIVAL], rival->was_rechecked = true;
    difference = fmaxf(fminf(difference, SQ_PAIR_CLIP), -SQ_PAIR_CLIP);
    check->has_log[INCUMBENT] = check->has_log[RIVAL] = false;
    check->sum += difference, check->squares += difference * difference;
    float count = ++check->pairs, mean = check->sum / count;
    if (check->plays_off) {
        bool is_over = fabsf(check->sum) > SQ_PLAY_OFF_LEAD || check->pairs == SQ_PLAY_OFF_PAIRS;
        return !is_over ? UNDECIDED : check->sum < 0 ? WON : LOST;
    }
    if (check->sum >=
        (check->is_favoured ? 2.5f * SQ_PAIR_CLIP : 0) - SQ_WORTH_A_CHANGE * (count - 1))
        return LOST;
    if (check->pairs < SQ_LEAST_PAIRS) return UNDECIDED;
    float variance = fmaxf((check->squares - count * mean * mean) / (count - 1), 0);
    float doubt = sqrtf((variance + SQ_LEAST_NOISE * SQ_LEAST_NOISE) / count);
    if (mean + SQ_CHANGE_LEAD * doubt < -SQ_WORTH_A_CHANGE) return WON;
    return check->pairs < SQ_MOST_PAIRS ? UNDECIDED : LOST;
}

static outcome duel(sq_history *history, sq_case *own, sq_trial *timed, float log_time) {
    sq_recheck *check = &own->recheck;
    sq_trial *rival = sq_case_trial(own, check->rival);
    if (log_time == INFINITY) {
        rival->credit = fminf(rival->credit, 0);
        return LOST;
    }
    /* One disturbed timing must not put a rival out of reach. */
    float cost = fminf(in_calls(check, log_time), SQ_DEBT * price(history, check, timed));
    if (!check->plays_off) rival->credit -= fmaxf(cost, 1) + overhead(check);
    bool is_warm_up = timed == rival && needs_warm_up(history, timed);
    history->first_runs[timed->configuration] = SQ_WARM;
    if (is_warm_up) return UNDECIDED;
    check->logs[timed == rival] = log_time, check->has_log[timed == rival] = true;
    return check->has_log[INCUMBENT] && check->has_log[RIVAL] ? judge_pair(check, rival)
                                                              : UNDECIDED;
}

uint32_t sq_recheck_record(sq_history *history, sq_case *own, float log_time) {
    sq_recheck *check = &own->recheck;
    sq_trial *timed = sq_case_trial(own, check->asked), *rival = sq_case_trial(own, check->rival);
    uint32_t winner = SQ_NONE;
    bool goes_on = false;
    if (log_time < INFINITY) timed->misses = 0;
    if (rival) {
        outcome result = duel(history, own, timed, log_time);
        if (result != UNDECIDED) rival->is_due = false;
        if (result == WON) {
            sq_trial *loser = sq_case_trial(own, check->incumbent);
            loser->rechecked_log = check->logs[INCUMBENT], loser->was_rechecked = true;
            winner = rival->configuration;
            bool plays_off = check->plays_off;
            seat(check, rival);
            check->plays_off = plays_off;
            if (!plays_off) make_all_due(history, own);
            loser->is_due = false;
        }
        if (result != UNDECIDED) start_duel(check, next_rival(history, own, !check->plays_off));
        goes_on = check->rival != SQ_NONE;
    } else if (log_time < INFINITY) {
        history->first_runs[timed->configuration] = SQ_WARM;
        goes_on = watch_incumbent(history, own, log_time);
    }
    bool came_soon = (float)atomic_load(&own->countdown.calls) > 0.75f * patience(check);
    check->lapses -= rival && !goes_on && came_soon && check->lapses;
    rival = sq_case_trial(own, check->rival);
    bool is_urgent = goes_on && (!rival || rival->is_due);
    set_countdown(own, is_urgent ? 0 : gap(check) + (goes_on ? 0 : check->interval), SQ_NONE);
    return winner;
}
