/* Once the search has tried its last configuration, the trials are timed in rounds: first all of
 * them, and then those that may still be the fastest. So rivals are compared at nearly the same
 * time, and a clock that rises or a neighbour that is busy slows them alike. */
#include "autotuner/race.h"

#include <string.h>

#include "autotuner/runs.h"
#include "autotuner/settings.h"

#define MAX_DIFFERENCES 64
#define MAX_SPEED_UPS 32
/* The median size of the difference of two normal samples, in standard deviations of one. */
#define MEDIAN_DIFFERENCE 0.954f
#define COMPARABLE_RUNS 2 /* one slow timing must not end a trial */

size_t sq_race_tried(const sq_case *own) {
    size_t count = 0;
    for (uint32_t at = 0; at < own->trial_count; at++) count += own->trials[at].legal;
    return count;
}

/* Ties are broken by the values, so that all who read the same lines agree. */
static bool sorts_first(const sq_history *history, const sq_trial *a, const sq_trial *b) {
    const sq_kernel *kernel = &history->tuner->model->kernel;
    const sq_seen *known = &history->configurations;
    const int64_t *x = known->records + a->configuration * known->record_words;
    const int64_t *y = known->records + b->configuration * known->record_words;
    size_t at = 0;
    while (x[at] == y[at]) at++;
    bool labelled = !known->step_count && kernel->labelled[at]; /* their numbers are the model's */
    return labelled ? strcmp(kernel->labels[x[at]], kernel->labels[y[at]]) < 0 : x[at] < y[at];
}

const sq_trial *sq_race_winner(const sq_history *history, const sq_case *own) {
    if (own->replacement != SQ_NONE) return sq_case_trial(own, own->replacement);
    const sq_trial *winner = NULL;
    for (uint32_t at = 0; at < own->trial_count; at++) {
        const sq_trial *trial = &own->trials[at];
        if (!trial->round || !trial->legal || (winner && trial->round < winner->round)) continue;
        if (!winner || trial->round > winner->round || sorts_first(history, trial, winner))
            winner = trial;
    }
    return winner;
}

/* The estimate, but of two runs the slower, and of one a little more: luck must not win. */
static float cautious_time(const sq_history *history, const sq_case *own, const sq_trial *trial) {
    if (trial->measured || sq_trial_runs(trial) >= SQ_SURE_REPEATS) return trial->log_time;
    float logs[SQ_MAX_RUNS];
    size_t count = sq_trial_logs(history, own, trial, logs);
    return count == 2 ? fmaxf(logs[0], logs[1]) : count ? logs[0] + SQ_SINGLE_RUN_DOUBT : INFINITY;
}

/* Not by cautious_time, which depends on the order of the trials. */
static const sq_trial *runner_up(const sq_history *history, const sq_case *own) {
    const sq_trial *best = NULL;
    for (const sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++)
        if (sq_trial_usable(trial) && trial->repeat_count &&
            (!best || trial->log_time < best->log_time ||
             (trial->log_time == best->log_time && sorts_first(history, trial, best))))
            best = trial;
    return best;
}

static const sq_trial *best_of(const sq_history *history, const sq_case *own, bool heeds_failures) {
    const sq_trial *best = sq_race_winner(history, own);
    if (best && !(heeds_failures && best->failed)) return best;
    if (best && (best = runner_up(history, own))) return best;
    float least = INFINITY;
    for (const sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++) {
        if (!trial->legal || (heeds_failures ? trial->failed : !sq_trial_runs(trial))) continue;
        if (best && !(cautious_time(history, own, trial) < least)) continue;
        best = trial, least = sq_trial_runs(trial) ? trial->log_time : INFINITY;
    }
    return best;
}

const sq_trial *sq_race_best(const sq_history *history, const sq_case *own) {
    return own->trial_count ? best_of(history, own, true) : NULL;
}

const sq_trial *sq_race_favourite(const sq_history *history, const sq_case *own) {
    return own->trial_count ? best_of(history, own, false) : NULL;
}

const sq_trial *sq_race_untimed(const sq_case *own, bool takes_warm_ups) {
    for (uint32_t at = 0; at < own->trial_count; at++) {
        const sq_trial *trial = &own->trials[at];
        if (sq_trial_usable(trial) &&
            !(takes_warm_ups ? sq_trial_runs(trial) : trial->repeat_count))
            return trial;
    }
    return NULL;
}

float sq_race_noise(const sq_history *history, const sq_case *own) {
    float differences[MAX_DIFFERENCES], logs[SQ_MAX_RUNS];
    size_t count = 0;
    for (uint32_t at = 0; at < own->trial_count && count < MAX_DIFFERENCES; at++) {
        size_t runs = sq_trial_logs(history, own, &own->trials[at], logs);
        for (size_t next = 1; next < runs && count < MAX_DIFFERENCES; next++)
            differences[count++] = fabsf(logs[next] - logs[next - 1]);
    }
    sq_sort_floats(differences, count);
    return count ? differences[(count - 1) / 2] / MEDIAN_DIFFERENCE : 0;
}

const sq_trial *sq_race_leader(const sq_history *history, sq_case *own) {
    const sq_trial *leader = NULL;
    for (uint32_t at = 0; at < own->trial_count; at++) {
        sq_trial *trial = &own->trials[at];
        if (!sq_trial_usable(trial) || !sq_trial_runs(trial)) continue;
        sq_trial_estimate(history, own, trial); /* the exponents may have moved */
        if (!leader || trial->log_time < leader->log_time) leader = trial;
    }
    return leader;
}

/* The lead that noise could explain. */
static float margin(const sq_trial *leader, const sq_trial *other, float noise) {
    float share = 1 / (float)sq_trial_runs(leader) + 1 / (float)sq_trial_runs(other);
    return SQ_CLEAR_LEAD * hypotf(noise, SQ_LEAST_NOISE) * sqrtf(share);
}

bool sq_race_close(const sq_trial *leader, const sq_trial *other, float noise) {
    return other->log_time - leader->log_time < margin(leader, other, noise);
}

/* Between two entries, one trial got faster by more than noise explains. So may any other have. */
typedef struct speed_up {
    uint32_t from, to;
    float log_ratio;
} speed_up;

typedef struct standing {
    const sq_history *history;
    const sq_case *own;
    const sq_trial *leader;
    float noise;
    size_t count;
    speed_up speed_ups[MAX_SPEED_UPS];
} standing;

static float clear_change(const standing *race) {
    return SQ_CLEAR_CHANGE * hypotf(race->noise, SQ_LEAST_NOISE);
}

static void find_speed_ups(standing *race) {
    float least = clear_change(race), logs[SQ_MAX_RUNS];
    for (uint32_t at = 0; at < race->own->trial_count; at++) {
        const sq_trial *trial = &race->own->trials[at];
        size_t runs = sq_trial_logs(race->history, race->own, trial, logs);
        float fastest = INFINITY; /* one slow run after a fast one shows nothing */
        for (size_t next = 1; next < runs && race->count < MAX_SPEED_UPS; next++) {
            fastest = fminf(fastest, logs[next - 1]);
            if (fastest - logs[next] > least)
                race->speed_ups[race->count++] = (speed_up){
                    sq_run_entry(trial, next - 1), sq_run_entry(trial, next), fastest - logs[next]};
        }
    }
}

static uint32_t latest_entry(const sq_trial *trial) {
    return sq_run_entry(trial, sq_trial_runs(trial) - 1);
}

static float latest_log(const standing *race, const sq_trial *trial) {
    float logs[SQ_MAX_RUNS];
    return logs[sq_trial_logs(race->history, race->own, trial, logs) - 1];
}

/* Also if it was last timed while the machine was slower, or if one of its runs was fast. */
static bool may_be_fastest(const standing *race, const sq_trial *trial) {
    float logs[SQ_MAX_RUNS], excuse = 0;
    sq_sort_floats(logs, sq_trial_logs(race->history, race->own, trial, logs));
    for (const speed_up *each = race->speed_ups; each < race->speed_ups + race->count; each++)
        if (each->from < latest_entry(trial) && latest_entry(trial) < each->to)
            excuse = fmaxf(excuse, each->log_ratio);
    float hope = fminf(trial->log_time, logs[0] + race->noise) - excuse;
    return hope - race->leader->log_time < margin(race->leader, trial, race->noise);
}

static bool takes_repeats(const sq_trial *trial) {
    return sq_trial_usable(trial) && !trial->measured && trial->repeat_count < SQ_MAX_REPEATS;
}

/* The first round starts with the fastest, in case the program ends. Each later one runs the last
 * one backward, which cancels a steady drift. */
static bool comes_before(const sq_trial *a, const sq_trial *b) {
    if (sq_trial_runs(a) != sq_trial_runs(b)) return sq_trial_runs(a) < sq_trial_runs(b);
    return sq_trial_runs(a) == 1 ? a->log_time < b->log_time : latest_entry(a) > latest_entry(b);
}

const sq_trial *sq_race_repeat(const sq_history *history, const sq_case *own,
                               const sq_trial *leader) {
    standing race = {history, own, leader, .noise = sq_race_noise(history, own)};
    find_speed_ups(&race);
    uint32_t search_ended = 0;
    for (const sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++)
        if (sq_trial_runs(trial)) search_ended = trial->opened;
    const sq_trial *next = NULL;
    bool contested = false;
    for (const sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++) {
        if (trial == leader || !sq_trial_usable(trial)) continue;
        bool contends = may_be_fastest(&race, trial);
        bool is_open = sq_trial_runs(trial) < COMPARABLE_RUNS || latest_entry(trial) < search_ended;
        is_open &= !(trial->lost_nearby && trial->repeat_count); /* they are its second opinion */
        contested |= contends;
        if ((contends || is_open) && takes_repeats(trial) && (!next || comes_before(trial, next)))
            next = trial;
    }
    /* A leader whose latest run was slow may owe its lead to a machine that was faster. */
    bool is_open = sq_trial_runs(leader) < SQ_SURE_REPEATS || latest_entry(leader) < search_ended ||
                   latest_log(&race, leader) - leader->log_time > SQ_CHANGED_TIME;
    if ((contested || is_open) && takes_repeats(leader) && (!next || comes_before(leader, next)))
        next = leader;
    return next;
}
