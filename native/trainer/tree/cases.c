/* The calls on batches of cases that need no model. */
#include <math.h>

#include "space.h"

/* False if nothing fits the case, or its mapping is illegal. */
static bool read_legal(const sq_cases *cases, size_t at, const int64_t *mappings, sq_nest *one,
                       seqtune_decision *decision) {
    if (!sq_nest_at(one, cases, at)) return false;
    sq_mapping_read(&one->problem, mappings + at * cases->width, decision);
    if (sq_tree_check(&one->problem, decision, NULL) != SEQTUNE_OK) return false;
    for (int step = 0; step < decision->step_count; step++)
        sq_step_snap(&one->problem, step, decision);
    return true;
}

static bool pose(const sq_cases *cases, size_t at, sq_problem *problem) {
    const sq_rules *rules = &cases->spaces[at]->rules;
    const int64_t *sizes = cases->sizes + at * (size_t)rules->kernel->size_count;
    return sq_problem_init(problem, rules, sizes, NULL) == SEQTUNE_OK;
}

void sq_cases_bytes(const sq_cases *cases, double *bytes) {
    sq_problem problem;
    for (size_t at = 0; at < cases->count; at++)
        bytes[at] =
            pose(cases, at, &problem) ? (double)sq_footprint(&problem, 0, problem.whole) : 0;
}

void sq_cases_cost(const sq_cases *cases, const int64_t *mappings, double *seconds) {
    sq_nest one;
    seqtune_decision decision;
    for (size_t at = 0; at < cases->count; at++)
        seconds[at] =
            read_legal(cases, at, mappings, &one, &decision) ? sq_cost(&one, &decision) : INFINITY;
}

void sq_cases_hand_rule(const sq_cases *cases, int64_t *mappings) {
    sq_problem problem;
    seqtune_decision decision;
    for (size_t at = 0; at < cases->count; at++) {
        if (!pose(cases, at, &problem)) continue;
        sq_hand_rule(&problem, &decision);
        sq_mapping_write(&decision, mappings + at * cases->width);
    }
}

void sq_cases_random(const sq_cases *cases, uint64_t seed, int64_t *mappings) {
    sq_problem problem;
    seqtune_decision decision;
    for (size_t at = 0; at < cases->count; at++) {
        if (!pose(cases, at, &problem)) continue;
        sq_random random = sq_random_stream(seed, at);
        sq_random_decision(&problem, &random, &decision);
        sq_mapping_write(&decision, mappings + at * cases->width);
    }
}

void sq_cases_optimise(const sq_cases *cases, uint64_t seed, size_t effort, int64_t *mappings) {
    sq_nest one;
    seqtune_decision decision;
    for (size_t at = 0; at < cases->count; at++) {
        if (!read_legal(cases, at, mappings, &one, &decision)) continue;
        sq_random random = sq_random_stream(seed, at);
        sq_optimise(&one, &random, effort, &decision);
        sq_mapping_write(&decision, mappings + at * cases->width);
    }
}

void sq_features_widths(const sq_kernel *kernel, const char *features, size_t *inputs,
                        size_t *outputs) {
    const sq_feature_set *set = sq_feature_set_named(sq_span_of(features));
    *inputs = (size_t)(set->varying_count(kernel) + set->fixed_count(kernel));
    *outputs = (size_t)set->output_count(kernel);
}

int sq_features_cross_level(const sq_kernel *kernel, size_t index) {
    return sq_feature_is_cross_level(kernel, (int)index);
}

size_t sq_move_classes(const sq_kernel *kernel) {
    return SQ_KIND_PAIRS * (size_t)SQ_STEP_MOVES(kernel->loop_count);
}

void sq_cases_make_legal(const sq_cases *cases, int64_t *mappings) {
    sq_problem problem;
    seqtune_decision decision;
    for (size_t at = 0; at < cases->count; at++) {
        if (!pose(cases, at, &problem)) continue;
        sq_mapping_read(&problem, mappings + at * cases->width, &decision);
        for (int step = 0; step < decision.step_count; step++)
            sq_step_snap(&problem, step, &decision);
        sq_mapping_write(&decision, mappings + at * cases->width);
    }
}

size_t sq_cases_examples(const sq_cases *cases, const char *features, const int64_t *mappings,
                         float *inputs, float *labels) {
    const sq_feature_set *set = sq_feature_set_named(sq_span_of(features));
    size_t rows = 0;
    for (size_t at = 0; at < cases->count; at++) {
        sq_nest one;
        seqtune_decision decision;
        if (!read_legal(cases, at, mappings, &one, &decision)) continue;
        const sq_space *space = one.space;
        for (int step = 0; step < decision.step_count; step++, rows++) {
            set->varying(&one.problem, &decision, step, inputs);
            inputs += set->varying_count(space->rules.kernel);
            set->fixed(&space->rules, &space->assumed, space->variant_choices, step, inputs);
            inputs += set->fixed_count(space->rules.kernel);
            set->label(&one.problem, step, &decision, labels);
            labels += set->output_count(space->rules.kernel);
        }
    }
    return rows;
}
