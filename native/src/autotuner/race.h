/* Within one case: which trial to time next, and which has won. What has failed is as
 * sq_case_focus last said. */
#pragma once

#include "autotuner/history.h"

/* How many of its trials this tuner allows, failed ones included. */
size_t sq_race_tried(const sq_case *own);
/* The latest winner that is legal, wherever it may have failed; or NULL. */
const sq_trial *sq_race_winner(const sq_history *history, const sq_case *own);
/* The winner; or if there is none, or it has failed, the best so far of those that have not. NULL
 * if all have. */
const sq_trial *sq_race_best(const sq_history *history, const sq_case *own);
/* The same, with no regard to failures at any particular sizes. NULL if nothing has run. */
const sq_trial *sq_race_favourite(const sq_history *history, const sq_case *own);
/* The first trial that has not failed and has no timing, or NULL. A warm-up that counts may stand
 * for one. */
const sq_trial *sq_race_untimed(const sq_case *own, bool takes_warm_ups);

/* The standard deviation of one run's log time, from this case's runs alone. */
float sq_race_noise(const sq_history *history, const sq_case *own);
/* The trial with the least estimate, or NULL if all have failed. */
const sq_trial *sq_race_leader(const sq_history *history, sq_case *own);
/* Whether noise could explain the leader's lead. */
bool sq_race_close(const sq_trial *leader, const sq_trial *other, float noise);
/* The trial to repeat next, once all have a run; or NULL if the race is over. */
const sq_trial *sq_race_repeat(const sq_history *history, const sq_case *own,
                               const sq_trial *leader);
