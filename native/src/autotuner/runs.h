/* From a trial's runs, at close sizes and with noise, to one time. */
#pragma once

#include "autotuner/history.h"

/* The log of the seconds, as they would have been at the case's own sizes. */
float sq_run_log(const sq_history *history, const sq_case *own, const int64_t *sizes,
                 double seconds);
/* The number of the entry of a trial's run. Runs are in the order timed. */
static inline uint32_t sq_run_entry(const sq_trial *trial, size_t run) {
    return trial->warm_up_counts && !run ? trial->warm_up
                                         : trial->repeats[run - trial->warm_up_counts];
}
/* Gives each run's sq_run_log, and returns how many there are. */
size_t sq_trial_logs(const sq_history *history, const sq_case *own, const sq_trial *trial,
                     float *logs);
/* Sets `log_time` from the runs. */
void sq_trial_estimate(const sq_history *history, const sq_case *own, sq_trial *trial);
/* Takes in an entry that has seconds. */
void sq_trial_add_run(sq_history *history, const sq_case *own, sq_trial *trial, uint32_t number);
void sq_sort_floats(float *values, size_t count);
