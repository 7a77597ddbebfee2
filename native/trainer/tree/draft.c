/* The calls on batches of cases that walk with a graph. */
#include <math.h>
#include <stdlib.h>

#include "estimate/gpu.h"
#include "space.h"

#define SLACK 1.2f /* octaves by which an output may ask for more than it gets */
#define LEASH 0.015f
#define MOST_GAIN 0.5 /* that one case adds to a payoff */

struct sq_draft {
    seqtune_model model; /* only its graph and its widths */
    sq_policy policy;
    const sq_space *bound_to; /* within one call, neighbouring cases often share a space */
};

seqtune_status sq_draft_create(const sq_kernel *kernel, const char *features, const char *proto,
                               size_t length, sq_draft **out, seqtune_error *error) {
    sq_draft *draft = calloc(1, sizeof *draft);
    if (!draft) return sq_no_memory(error);
    seqtune_model *model = &draft->model;
    draft->policy =
        (sq_policy){.model = model, .features = sq_feature_set_named(sq_span_of(features))};
    model->varying = (size_t)draft->policy.features->varying_count(kernel);
    sq_features_widths(kernel, features, &model->inputs, &model->outputs);
    seqtune_status status =
        sq_graph_plan((sq_span){proto, length}, model->varying, &model->graph, error);
    if (status == SEQTUNE_OK) {
        draft->policy.bound = aligned_alloc(64, sq_policy_bytes(model, SQ_MAX_STEPS) + 64);
        if (!draft->policy.bound) status = sq_no_memory(error);
    }
    if (status == SEQTUNE_OK)
        *out = draft;
    else
        sq_draft_destroy(draft);
    return status;
}

void sq_draft_destroy(sq_draft *draft) {
    sq_graph_free(draft->model.graph);
    free(draft->policy.bound);
    free(draft);
}

/* Sets up a case and answers it; false if nothing fits. */
static bool answer(sq_draft *draft, const sq_cases *cases, size_t at, sq_nest *one,
                   seqtune_decision *decision) {
    if (!at) draft->bound_to = NULL;
    if (!sq_nest_at(one, cases, at)) return false;
    const sq_space *space = one->space;
    if (draft->bound_to != space)
        sq_policy_bind(&draft->policy, &space->rules, &space->assumed, space->variant_choices);
    draft->bound_to = space;
    sq_decision_start(&one->problem, SEQTUNE_LEARNED, decision);
    if (!sq_walk(&draft->policy, &one->problem, 0, decision)) sq_hand_rule(&one->problem, decision);
    return true;
}

void sq_draft_decide(sq_draft *draft, const sq_cases *cases, int64_t *mappings) {
    sq_nest one;
    seqtune_decision decision;
    for (size_t at = 0; at < cases->count; at++)
        if (answer(draft, cases, at, &one, &decision))
            sq_mapping_write(&decision, mappings + at * cases->width);
}

static bool same_step(const seqtune_step *a, const seqtune_step *b, int loops) {
    for (int loop = 0; loop < loops; loop++)
        if (a->tunables[loop] != b->tunables[loop] || a->ways[loop] != b->ways[loop]) return false;
    return a->pipeline == b->pipeline;
}

typedef struct trial {
    const sq_policy *policy;
    const sq_nest *one;
    const seqtune_decision *decision;
    float seconds; /* seconds_from this step, for the decision */
    int step;
} trial;

/* The part of the time that `step` can change. Copies to a GPU would often hide its kernels' time,
 * which is all that counts for a user whose arrays are there already. */
static float seconds_from(const sq_nest *one, const seqtune_decision *decision, int step) {
    if (!sq_has_multiprocessors(one->space) || step + 1 < one->space->speeds.unit)
        return sq_cost(one, decision);
    sq_path path;
    sq_path_trace(&path, one, decision);
    return sq_gpu_tree_seconds(one, &path, decision);
}

/* What the proposal loses against the decision, in log time. */
static float loss_with(const trial *t, const float *proposal, seqtune_decision *scratch) {
    t->policy->features->apply(&t->one->problem, t->step, proposal, scratch);
    if (same_step(&scratch->steps[t->step], &t->decision->steps[t->step], scratch->tunable_count) ||
        !sq_walk(t->policy, &t->one->problem, t->step + 1, scratch))
        return 0;
    return logf(seconds_from(t->one, scratch, t->step) / t->seconds);
}

/* An output far past what takes effect has no gradient, and would drift. This draws it back. */
static void start_with_leash(const trial *t, const float *centre, float *gradient) {
    int loops = t->decision->tunable_count;
    const seqtune_step *own = &t->decision->steps[t->step];
    for (int at = 0; at < SQ_PROPOSAL_WIDTH(loops); at++) {
        int loop = at % loops, group = at / loops;
        float block = sq_log2((float)own->tunables[loop]), ways = sq_log2((float)own->ways[loop]);
        float low[] = {-0.5f, -0.5f, -0.5f, -1};
        float high[] = {block + SLACK, ways + SLACK, sq_clamp(block, 0, 6) + 0.5f, 1};
        float excess = centre[at] - sq_clamp(centre[at], low[group], high[group]);
        gradient[at] = LEASH * sq_clamp(excess, -2, 2);
    }
}

/* A bad change says little by being very bad, and would drown the others. */
static float tempered(float loss) {
    return loss > 0 ? loss / (1 + loss / 0.3f) : 1.5f * loss / (1 - loss / 2);
}

static void estimate_gradient(const trial *t, sq_random *random, const float *spread, int pairs,
                              float *gradient) {
    int width = (int)t->policy->model->outputs;
    _Alignas(64) float centre[SQ_PROPOSAL_ROOM];
    seqtune_decision scratch;
    sq_decision_copy(&scratch, t->decision);
    sq_policy_propose(t->policy, &t->one->problem, t->decision, t->step, centre);
    start_with_leash(t, centre, gradient);
    for (int pair = 0; pair < pairs; pair++) {
        float noise[SQ_PROPOSAL_ROOM], up[SQ_PROPOSAL_ROOM], down[SQ_PROPOSAL_ROOM];
        for (int at = 0; at < width; at++) {
            noise[at] = sq_random_below(random, 2) ? sq_random_normal(random) : 0;
            up[at] = centre[at] + noise[at] * spread[at];
            down[at] = centre[at] - noise[at] * spread[at];
        }
        float slope = tempered(loss_with(t, up, &scratch));
        slope -= tempered(loss_with(t, down, &scratch));
        for (int at = 0; at < width; at++) gradient[at] += slope * noise[at];
    }
}

size_t sq_draft_explore(sq_draft *draft, const sq_cases *cases, uint64_t seed, const float *spread,
                        int pairs, float *inputs, float *gradients) {
    const sq_feature_set *set = draft->policy.features;
    size_t rows = 0;
    for (size_t at = 0; at < cases->count; at++) {
        sq_nest one;
        seqtune_decision decision;
        if (!answer(draft, cases, at, &one, &decision) || decision.basis == SEQTUNE_FALLBACK)
            continue;
        sq_random random = sq_random_stream(seed, at);
        trial t = {&draft->policy, &one, &decision, 0, 0};
        for (; t.step < decision.step_count; t.step++, rows++) {
            t.seconds = seconds_from(&one, &decision, t.step);
            float *row = inputs + rows * draft->model.inputs;
            set->varying(&one.problem, &decision, t.step, row);
            set->fixed(&one.space->rules, &one.space->assumed, one.space->variant_choices, t.step,
                       row + draft->model.varying);
            estimate_gradient(&t, &random, spread, pairs, gradients + rows * draft->model.outputs);
        }
    }
    return rows;
}

/* Leaves the draft bound to the speeds that it guessed. */
static bool guess(sq_draft *draft, const sq_nest *one, int move, seqtune_decision *decision) {
    const sq_space *space = one->space;
    sq_speeds speeds = space->assumed;
    if (!sq_guess(&space->rules, move, &speeds)) return false;
    sq_policy_bind(&draft->policy, &space->rules, &speeds, space->variant_choices);
    draft->bound_to = NULL;
    return sq_walk(&draft->policy, &one->problem, 0, decision);
}

void sq_draft_payoffs(sq_draft *draft, const sq_cases *cases, double *gains, double *counts) {
    for (size_t at = 0; at < cases->count; at++) {
        sq_nest one;
        seqtune_decision decision, moved;
        if (!answer(draft, cases, at, &one, &decision)) continue;
        float seconds = sq_cost(&one, &decision);
        int moves = (int)sq_space_moves(one.space);
        sq_decision_copy(&moved, &decision);
        for (int round = 0; round < 2 * moves; round++) { /* guesses last */
            int move = round % moves, class = sq_move_class(&one.space->rules, move);
            bool made = round < moves
                            ? sq_move(&draft->policy, &one.problem, &decision, move, &moved)
                            : guess(draft, &one, move, &moved);
            if (!made || sq_decision_equal(&moved, &decision)) continue;
            gains[class] += fmin(fmax(log(seconds / sq_cost(&one, &moved)), 0), MOST_GAIN);
            counts[class]++;
        }
    }
}
