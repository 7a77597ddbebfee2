#include "autotuner/runs.h"

#include <string.h>

/* In log time. A repeat this far from the others was disturbed, and is left out. */
#define DISTURBED 0.35f
#define EXPONENT_SWEEPS 16
/* In log time: a warm-up at most this much slower than the first repeat compiled nothing. It is
 * three standard deviations of the difference of two timings with 5% noise. */
#define CHEAP_WARM_UP 0.21f
/* After this many more cheap warm-ups than others, the next counts as a run at once, unless it is
 * ten times as slow as another trial. */
#define ENOUGH_CHEAP 2
#define SUSPECT_WARM_UP 2.3f

/* The log of how much slower `sizes` are than `base`. Also gives the log of each ratio. */
static float growth(const sq_history *history, const int64_t *sizes, const int64_t *base,
                    float *steps) {
    float sum = 0;
    for (size_t at = 0; at < history->size_count; at++) {
        double size = (double)sq_positive_size(sizes[at]);
        steps[at] =
            sizes[at] == base[at] ? 0 : (float)log(size / (double)sq_positive_size(base[at]));
        sum += history->exponents[at] * steps[at];
    }
    return sum;
}

static void fit_exponents(sq_history *history, uint32_t before, uint32_t after) {
    size_t count = history->size_count;
    const int64_t *from = sq_entry_sizes(history, before), *to = sq_entry_sizes(history, after);
    if (!memcmp(from, to, count * sizeof *from)) return;
    float steps[SEQTUNE_MAX_SIZES];
    double rise = log(history->entries[after].seconds) - log(history->entries[before].seconds);
    if (fabs(rise - growth(history, to, from, steps)) > DISTURBED) return;
    for (size_t row = 0; row < count; row++) {
        history->moments[row] += steps[row] * (float)rise;
        for (size_t at = 0; at < count; at++) history->gram[row][at] += steps[row] * steps[at];
    }
    for (size_t step = 0; step < EXPONENT_SWEEPS * count; step++) { /* Gauss-Seidel */
        size_t row = step % count;
        float rest = history->moments[row];
        for (size_t at = 0; at < count; at++)
            rest -= history->gram[row][at] * history->exponents[at];
        history->exponents[row] += rest / history->gram[row][row];
    }
}

float sq_run_log(const sq_history *history, const sq_case *own, const int64_t *sizes,
                 double seconds) {
    float steps[SEQTUNE_MAX_SIZES];
    return (float)log(seconds) - growth(history, sizes, own->sizes, steps);
}

static float entry_log(const sq_history *history, const sq_case *own, uint32_t entry) {
    return sq_run_log(history, own, sq_entry_sizes(history, entry),
                      history->entries[entry].seconds);
}

size_t sq_trial_logs(const sq_history *history, const sq_case *own, const sq_trial *trial,
                     float *logs) {
    size_t count = sq_trial_runs(trial);
    for (size_t at = 0; at < count; at++)
        logs[at] = entry_log(history, own, sq_run_entry(trial, at));
    return count;
}

void sq_sort_floats(float *values, size_t count) {
    for (size_t next = 1; next < count; next++) {
        float value = values[next];
        size_t at = next;
        for (; at && values[at - 1] > value; at--) values[at] = values[at - 1];
        values[at] = value;
    }
}

/* Of two runs, the faster: a slow one must not end a trial. Of more, the mean of all but the
 * fastest, the slowest and the disturbed. Those are told by a run in the faster third, so that
 * where some calls have more work than others, each trial is judged by its light ones. */
void sq_trial_estimate(const sq_history *history, const sq_case *own, sq_trial *trial) {
    float logs[SQ_MAX_RUNS], sum = 0;
    size_t count = sq_trial_logs(history, own, trial, logs), kept = 0;
    if (!count) return;
    sq_sort_floats(logs, count);
    for (size_t at = 1; at + 1 < count; at++)
        if (fabsf(logs[at] - logs[count < 7 ? 1 : 2]) < DISTURBED) sum += logs[at], kept++;
    trial->log_time = kept ? sum / (float)kept : logs[0];
}

static bool seems_cheap(const sq_history *history, const sq_case *own, uint32_t warm_up) {
    float log_time = entry_log(history, own, warm_up);
    for (const sq_trial *other = own->trials; other < own->trials + own->trial_count; other++)
        if (sq_trial_runs(other) && log_time > other->log_time + SUSPECT_WARM_UP) return false;
    return history->cheap_warm_ups >= ENOUGH_CHEAP;
}

void sq_trial_add_run(sq_history *history, const sq_case *own, sq_trial *trial, uint32_t number) {
    const sq_entry *entry = &history->entries[number];
    if (entry->kind == SQ_WARM_UP) {
        if (!trial->warm_ups && !trial->repeat_count) {
            trial->warm_up = number;
            trial->warm_up_counts = seems_cheap(history, own, number);
        }
        trial->warm_ups = (uint8_t)(entry->number + 1);
        trial->warm_up_seconds += (float)fmin(entry->seconds, 1e30);
    } else {
        if (trial->repeat_count) {
            fit_exponents(history, trial->repeats[trial->repeat_count - 1], number);
        } else if (trial->warm_ups && entry->kind == SQ_TIMED) {
            float excess =
                entry_log(history, own, trial->warm_up) - entry_log(history, own, number);
            int *cheap = &history->cheap_warm_ups;
            *cheap += excess < CHEAP_WARM_UP ? *cheap < 2 * ENOUGH_CHEAP : -(*cheap > 0);
            trial->warm_up_counts |= excess < CHEAP_WARM_UP;
        }
        trial->repeats[trial->repeat_count++] = number;
        trial->ran_warm |= entry->kind == SQ_TIMED;
        trial->measured |= entry->kind == SQ_MEASURED;
    }
    trial->misses = 0, trial->skipped = trial->was_rechecked = false;
    sq_trial_estimate(history, own, trial);
}
