#include "tree/walk.h"

#include <math.h>

size_t sq_policy_bytes(const seqtune_model *model, int steps) {
    return (size_t)steps * sq_model_bound_size(model) * sizeof(float);
}

void sq_policy_bind(sq_policy *policy, const sq_rules *rules, const sq_speeds *speeds,
                    const int *variant_choices) {
    policy->stride = sq_model_bound_size(policy->model);
    for (int step = 0; step < rules->steps; step++) {
        float row[SQ_MAX_FIXED];
        policy->features->fixed(rules, speeds, variant_choices, step, row);
        sq_model_fix(policy->model, row, policy->bound + (size_t)step * policy->stride);
    }
}

bool sq_policy_propose(const sq_policy *policy, const sq_problem *problem,
                       const seqtune_decision *decision, int step,
                       float proposal[SQ_PROPOSAL_ROOM]) {
    float row[SQ_MAX_VARYING];
    policy->features->varying(problem, decision, step, row);
    bool sound =
        sq_model_run(policy->model, policy->bound + (size_t)step * policy->stride, row, proposal);
    int finite = 1;
    for (size_t at = 0; at < policy->model->outputs; at++) finite &= fabsf(proposal[at]) < INFINITY;
    sound &= finite;
    if (sound && policy->features->propose)
        policy->features->propose(problem->rules->loops, proposal);
    return sound;
}

bool sq_walk(const sq_policy *policy, const sq_problem *problem, int first,
             seqtune_decision *decision) {
    for (int step = first; step < problem->rules->steps; step++) {
        _Alignas(64) float proposal[SQ_PROPOSAL_ROOM];
        if (!sq_policy_propose(policy, problem, decision, step, proposal)) return false;
        policy->features->apply(problem, step, proposal, decision);
    }
    return true;
}
