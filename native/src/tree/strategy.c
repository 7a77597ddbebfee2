/* Search over a tree's moves. */
#include "search/strategy.h"

#include <stdlib.h>

#include "tree/tree.h"

typedef struct climb {
    const seqtune_tuner *tuner;
    sq_problem problem;
    seqtune_decision best;
    double seconds;
    bool tried[SQ_MAX_MOVES];
} climb;

static seqtune_status create(const seqtune_tuner *tuner, const int64_t *sizes, void **state,
                             seqtune_error *error) {
    climb *c = *state = calloc(1, sizeof *c);
    if (!c) return sq_no_memory(error);
    c->tuner = tuner;
    SQ_TRY(sq_problem_init(&c->problem, &((sq_tree_tuner *)tuner->part)->rules, sizes, error));
    sq_tree_decide(tuner, &c->problem, &c->best);
    return SEQTUNE_OK;
}

static seqtune_status next(void *state, const seqtune_search *search, seqtune_decision *decision,
                           seqtune_error *error) {
    (void)search, (void)error;
    climb *c = state;
    const sq_rules *rules = c->problem.rules;
    const float *payoffs = ((const sq_tree_model *)c->tuner->model->part)->payoffs;
    for (;;) {
        int chosen = -1;
        for (int move = 0; move < rules->steps * SQ_STEP_MOVES(rules->loops); move++)
            if (!c->tried[move] && (chosen < 0 || payoffs[sq_move_class(rules, move)] >
                                                      payoffs[sq_move_class(rules, chosen)]))
                chosen = move;
        if (chosen < 0) return SEQTUNE_EXHAUSTED;
        c->tried[chosen] = true;
        if (sq_move(sq_tree_policy(c->tuner, &c->best), &c->problem, &c->best, chosen, decision))
            return SEQTUNE_OK;
    }
}

static seqtune_status observe(void *state, const seqtune_decision *decision, double seconds,
                              seqtune_error *error) {
    (void)error;
    climb *c = state;
    if (seconds < 0 || (c->seconds > 0 && seconds >= c->seconds)) return SEQTUNE_OK;
    c->seconds = seconds;
    sq_decision_copy(&c->best, decision);
    for (int step = 0; step < decision->step_count; step++)
        sq_step_finish(&c->problem, step, &c->best);
    memset(c->tried, 0, sizeof c->tried);
    return SEQTUNE_OK;
}

const sq_strategy sq_tree_strategy = {create, next, observe, free};
