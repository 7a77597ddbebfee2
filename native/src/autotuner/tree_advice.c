/* Advice for a tree kernel: the nearest cases' best decisions, fitted to these sizes, and then
 * what a search would ask for. */
#include <math.h>

#include "autotuner/advice.h"
#include "autotuner/neighbours.h"
#include "autotuner/race.h"
#include "search/strategy.h"
#include "tree/tree.h"

#define BORROWED 2 /* cases whose best is tried before the search goes on */
/* About a factor of 2 in every size of a matmul. From further off, the model is asked first. */
#define NEAR_ENOUGH 4.5f

/* A block that only spreads its parent over the children keeps doing so. Any other was sized for a
 * memory, and stays. */
seqtune_status sq_tree_refit(const seqtune_tuner *tuner, const int64_t *from, const int64_t *to,
                             seqtune_decision *decision, seqtune_error *error) {
    const sq_rules *rules = &((const sq_tree_tuner *)tuner->part)->rules;
    sq_problem before, after;
    SQ_TRY(sq_problem_init(&before, rules, from, error));
    SQ_TRY(sq_problem_init(&after, rules, to, error));
    seqtune_decision old;
    sq_decision_copy(&old, decision);
    for (int step = 0; step < decision->step_count; step++) {
        const int64_t *had = sq_parent(&before, &old, step),
                      *has = sq_parent(&after, decision, step);
        seqtune_step *own = &decision->steps[step];
        for (int loop = 0; loop < decision->tunable_count; loop++) {
            int64_t blocks = sq_ceil_div(had[loop], own->tunables[loop]);
            if (had[loop] != has[loop] && blocks <= own->ways[loop])
                own->tunables[loop] = sq_ceil_div(has[loop], blocks);
        }
        sq_step_snap(&after, step, decision);
    }
    return sq_tuner_check(tuner, to, decision, error);
}

static bool was_tried(const sq_history *history, const sq_case *own,
                      const seqtune_decision *decision) {
    size_t number = sq_seen_find(&history->configurations, decision);
    return own && number != SQ_UNSEEN && sq_case_trial(own, (uint32_t)number);
}

/* A case whose best is the model's own answer has nothing to lend. */
static bool borrow(const sq_history *history, const sq_case *lender, const int64_t *sizes,
                   seqtune_decision *decision) {
    const seqtune_tuner *tuner = history->tuner;
    const sq_trial *best = sq_race_favourite(history, lender);
    seqtune_decision answer;
    answer.size = sizeof answer;
    if (!best || tuner->model->form->decide(tuner, lender->sizes, &answer, NULL)) return false;
    sq_seen_get(&history->configurations, best->configuration, decision);
    return !sq_decision_equal(decision, &answer) &&
           sq_tree_refit(tuner, lender->sizes, sizes, decision, NULL) == SEQTUNE_OK;
}

/* A search is deterministic, so asking and telling again brings it back to where the case is. */
static seqtune_status resume(const sq_history *history, const sq_case *own, seqtune_search *search,
                             seqtune_decision *next, seqtune_error *error) {
    seqtune_decision told;
    told.size = sizeof told;
    SQ_TRY(seqtune_search_ask(search, next, error));
    for (uint32_t at = 0; own && at < own->trial_count; at++) {
        const sq_trial *trial = &own->trials[at];
        if (!trial->legal) continue;
        sq_seen_get(&history->configurations, trial->configuration, &told);
        if (trial->failed)
            SQ_TRY(seqtune_search_tell_failure(search, &told, error));
        else if (sq_trial_runs(trial))
            SQ_TRY(seqtune_search_tell(search, &told, exp(fmax(fmin(trial->log_time, 700), -700)),
                                       error));
        if (sq_decision_equal(&told, next)) SQ_TRY(seqtune_search_ask(search, next, error));
    }
    while (was_tried(history, own, next)) SQ_TRY(seqtune_search_ask(search, next, error));
    return SEQTUNE_OK;
}

seqtune_status sq_tree_advise(sq_history *history, sq_case *own, const int64_t *sizes,
                              sq_question question, seqtune_decision *decision,
                              seqtune_error *error) {
    if (question == SQ_WINNER) {
        sq_seen_get(&history->configurations, sq_race_leader(history, own)->configuration,
                    decision);
        return SEQTUNE_OK;
    }
    sq_case *near[BORROWED];
    float distances[BORROWED];
    size_t tried = own ? sq_race_tried(own) : 0;
    size_t count = sq_cases_near(history, own, sizes, BORROWED, near, distances);
    SQ_TRY(history->tuner->model->form->decide(history->tuner, sizes, decision, error));
    bool model_was_tried = was_tried(history, own, decision);
    if (tried && !model_was_tried) return SEQTUNE_OK;
    for (size_t at = 0; at < count && tried <= BORROWED; at++)
        if ((tried || (!at && distances[at] <= NEAR_ENOUGH)) &&
            borrow(history, near[at], sizes, decision) && !was_tried(history, own, decision))
            return SEQTUNE_OK;
    seqtune_search *search;
    SQ_TRY(sq_search_create(history->tuner, sizes, &search, error));
    seqtune_status status = resume(history, own, search, decision, error);
    seqtune_search_free(search);
    return status;
}
