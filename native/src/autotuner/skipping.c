#include "autotuner/skipping.h"

#include "autotuner/neighbours.h"
#include "autotuner/race.h"

/* Round numbers, set to be cautious: a wrong skip lasts until a re-check. */
#define AROUND 1.0f      /* in log2 of each size */
#define WITNESSES 3      /* cases around, so that no single disturbed one decides */
#define HOPELESS 0.69f   /* in log time: twice as slow */
#define NEARLY_BEST 0.2f /* in log time */

static bool is_witness(const sq_history *history, const sq_case *own, const sq_case *other) {
    for (size_t at = 0; at < history->size_count; at++)
        if (!sq_aligned_alike(history, own->sizes[at], other->sizes[at]) ||
            fabsf(sq_size_log(own->sizes[at]) - sq_size_log(other->sizes[at])) > AROUND)
            return false;
    return other != own;
}

/* The least log slowdown of a configuration in the settled cases around; 0 unless several have
 * timed it, and `leader` does well in all of those. */
static float slowdown_nearby(const sq_history *history, const sq_case *own, uint32_t leader,
                             uint32_t configuration) {
    float least = INFINITY;
    size_t count = 0;
    for (size_t at = 0; at < history->case_count; at++) {
        const sq_case *other = history->cases[at];
        const sq_trial *trial = sq_case_trial(other, configuration), *winner, *led;
        if (!trial || !trial->repeat_count || !is_witness(history, own, other) ||
            !(winner = sq_race_winner(history, other)) || !winner->repeat_count)
            continue;
        led = sq_case_trial(other, leader);
        if (!led || !led->repeat_count || led->log_time - winner->log_time > NEARLY_BEST) return 0;
        least = fminf(least, trial->log_time - winner->log_time), count++;
    }
    return count < WITNESSES ? 0 : least;
}

seqtune_status sq_skip_if_hopeless(sq_history *history, sq_case *own, seqtune_error *error) {
    const sq_trial *leader = sq_race_leader(history, own);
    if (!leader || own->planned == SQ_NONE) return SEQTUNE_OK;
    float slowdown = slowdown_nearby(history, own, leader->configuration, own->planned);
    if (slowdown < HOPELESS) return SEQTUNE_OK;
    float expected = leader->log_time + slowdown;
    sq_trial *trial;
    SQ_TRY(sq_history_trial(history, own, own->planned, &trial, error));
    trial->skipped = trial->failed = trial->was_rechecked = true;
    trial->rechecked_log = expected;
    return SEQTUNE_OK;
}

static void take_back(sq_trial *trial) { trial->skipped = trial->failed = false; }

void sq_reconsider_skips(const sq_history *history, sq_case *own) {
    const sq_trial *leader = sq_race_leader(history, own);
    sq_trial *least_hopeless = NULL;
    size_t running = 0;
    for (uint32_t at = 0; leader && at < own->trial_count; at++) {
        sq_trial *trial = &own->trials[at];
        if (trial->skipped &&
            slowdown_nearby(history, own, leader->configuration, trial->configuration) < HOPELESS)
            take_back(trial);
        running += sq_trial_usable(trial);
        if (trial->skipped &&
            (!least_hopeless || trial->rechecked_log < least_hopeless->rechecked_log))
            least_hopeless = trial;
    }
    if (running < 2 && least_hopeless) take_back(least_hopeless);
}
