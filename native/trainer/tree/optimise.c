/* The cost model's optimiser: simulated annealing over all legal mappings, with restarts. */
#include <math.h>

#include "space.h"

static void random_step(const sq_problem *problem, sq_random *random, int step,
                        seqtune_decision *decision) {
    int loops = problem->rules->loops;
    const int64_t *parent = sq_parent(problem, decision, step);
    float proposal[SQ_PROPOSAL_ROOM],
        children = sq_log2((float)problem->rules->step[step].children);
    for (int loop = 0; loop < loops; loop++) {
        proposal[loop] = sq_random_uniform(random) * (sq_log2((float)parent[loop]) + 1);
        proposal[loops + loop] = sq_random_uniform(random) * (children + 1);
        proposal[2 * loops + loop] = sq_random_uniform(random) * 6 - 1;
    }
    proposal[3 * loops] = sq_random_normal(random);
    sq_proposal_apply(problem, step, proposal, decision);
}

void sq_random_decision(const sq_problem *problem, sq_random *random, seqtune_decision *decision) {
    sq_decision_start(problem, SEQTUNE_FALLBACK, decision);
    for (int step = 0; step < decision->step_count; step++)
        random_step(problem, random, step, decision);
}

/* A coarse change: a few of the step's logarithms move, and the blocks are evened out again. Now
 * and then they take the shapes of GPU code, which small changes would seldom hit. */
static void shake(const sq_problem *problem, sq_random *random, int step, seqtune_decision *to) {
    int width = SQ_PROPOSAL_WIDTH(problem->rules->loops);
    float proposal[SQ_PROPOSAL_ROOM], spread = sq_exp2(3.5f * sq_random_uniform(random) - 2);
    sq_proposal_of(problem, step, to, proposal);
    for (int64_t changes = 1 + sq_random_below(random, 4); changes--;)
        proposal[sq_random_below(random, width)] += 1.5f * spread * sq_random_normal(random);
    (sq_random_below(random, 3) ? sq_proposal_apply : sq_proposal_apply_in_warps)(problem, step,
                                                                                  proposal, to);
}

/* A fine change, to any integer. */
static void nudge(const sq_problem *problem, sq_random *random, int step, seqtune_decision *to) {
    int loop = (int)sq_random_below(random, problem->rules->loops);
    seqtune_step *own = &to->steps[step];
    int64_t parent = sq_parent(problem, to, step)[loop], *block = &own->tunables[loop];
    int64_t *ways = &own->ways[loop], sign = sq_random_below(random, 2) * 2 - 1;
    int64_t rounds = sq_ceil_div(sq_ceil_div(parent, *block), *ways), unit = 1;
    switch (sq_random_below(random, 5)) {
    case 0: *block = sq_ceil_div(parent, *ways * sq_max(rounds + sign, 1)); break;
    case 1:
        if (!problem->rules->kernel->loops[loop].reduction) *ways = sq_max(*ways + sign, 1);
        *block = sq_ceil_div(parent, *ways * rounds);
        break;
    case 2: own->pipeline = 3 - own->pipeline; break;
    case 3: /* to a whole number of rounds of the level below */
        if (step + 1 < to->step_count) unit = own[1].tunables[loop] * own[1].ways[loop];
        *block = (*block / unit + sq_random_below(random, 3) - 1) * unit;
        break;
    default:
        unit <<= sq_random_below(random, sq_min(sq_floor_log2(*block), 6) + 1);
        *block = (*block / unit + sign) * unit;
    }
    sq_step_snap(problem, step, to);
}

typedef void apply_proposal(const sq_problem *, int, const float *, seqtune_decision *);

static apply_proposal *const ways_to_follow[] = {NULL, sq_proposal_apply, sq_proposal_apply,
                                                 sq_proposal_apply_in_warps};

/* The levels below keep their blocks, or with `apply` shape them for their new parents. */
static void follow(const sq_problem *problem, apply_proposal *apply, int step,
                   const seqtune_decision *from, seqtune_decision *to) {
    while (++step < to->step_count) {
        if (apply) {
            float proposal[SQ_PROPOSAL_ROOM];
            sq_proposal_of(problem, step, from, proposal);
            apply(problem, step, proposal, to);
        } else {
            sq_step_snap(problem, step, to);
        }
    }
}

/* A change from below: other blocks or ways at this step, and a parent's block made to fit them. */
static void rebuild_parent(const sq_problem *problem, sq_random *random, int step,
                           seqtune_decision *to) {
    seqtune_step *own = &to->steps[step], *above = own - 1;
    int loops = problem->rules->loops;
    float proposal[SQ_PROPOSAL_ROOM];
    sq_proposal_of(problem, step - 1, to, proposal);
    for (int loop = 0; loop < loops; loop++) {
        int64_t *block = &own->tunables[loop], *ways = &own->ways[loop];
        int64_t rounds = sq_ceil_div(sq_ceil_div(above->tunables[loop], *block), *ways);
        int64_t *counts[] = {block, ways, &rounds};
        int64_t *count = counts[sq_random_below(random, 3)];
        float factor = sq_exp2(0.6f * sq_random_normal(random));
        if (count != ways || !problem->rules->kernel->loops[loop].reduction)
            *count = sq_max((int64_t)((float)*count * factor + sq_random_uniform(random)), 1);
        float wanted = (float)*block * (float)*ways * (float)rounds;
        proposal[loops + loop] += sq_random_normal(random) * (float)sq_random_below(random, 2);
        proposal[loop] = sq_log2(wanted), proposal[2 * loops + loop] = 2 * SQ_VERBATIM;
    }
    sq_proposal_apply(problem, step - 1, proposal, to);
}

/* Two loops trade their ways and their numbers of rounds, from `step` down. Small changes seldom
 * get from a mapping to its mirror image. */
static void mirror(const sq_problem *problem, sq_random *random, int step,
                   const seqtune_decision *from, seqtune_decision *to) {
    int64_t pair[] = {sq_random_below(random, to->tunable_count),
                      sq_random_below(random, to->tunable_count)};
    for (; step < to->step_count; step++) {
        const seqtune_step *old = &from->steps[step];
        for (int at = 0; at < 2; at++) {
            int64_t loop = pair[at], other = pair[1 - at];
            int64_t blocks =
                sq_ceil_div(sq_parent(problem, from, step)[other], old->tunables[other]);
            to->steps[step].ways[loop] = old->ways[other];
            to->steps[step].tunables[loop] =
                sq_ceil_div(sq_parent(problem, to, step)[loop], blocks);
        }
        sq_step_snap(problem, step, to);
    }
}

static bool mutate(const sq_problem *problem, sq_random *random, const seqtune_decision *from,
                   seqtune_decision *to) {
    int step = (int)sq_random_below(random, from->step_count);
    int64_t kind = sq_random_below(random, 12);
    if (kind == 0) {
        int moves = from->step_count * SQ_STEP_MOVES(from->tunable_count);
        return sq_move(NULL, problem, from, (int)sq_random_below(random, moves), to);
    }
    sq_decision_copy(to, from);
    if (kind == 11) return mirror(problem, random, step, from, to), !sq_decision_equal(to, from);
    if (kind == 10 && step)
        rebuild_parent(problem, random, step--, to);
    else if (kind < 6 || kind == 10)
        shake(problem, random, step, to);
    else
        for (int64_t changes = 1 + (kind == 9); changes--;) nudge(problem, random, step, to);
    if (sq_decision_equal(to, from)) return false;
    follow(problem, kind == 10 ? NULL : ways_to_follow[sq_random_below(random, 4)], step, from, to);
    if (kind == 1 && step + 1 < to->step_count) {
        shake(problem, random, step + 1, to);
        follow(problem, sq_proposal_apply, step + 1, from, to);
    }
    return true;
}

typedef struct found {
    seqtune_decision decision;
    float seconds;
} found;

/* The temperature, a relative change of time, falls from `heat` to a hundredth of it. */
static void anneal(const sq_nest *one, sq_random *random, size_t rounds, float heat,
                   const seqtune_decision *start, found *best) {
    seqtune_decision buffers[2], *current = buffers, *next = buffers + 1;
    sq_decision_copy(current, start);
    float seconds = sq_cost(one, current), cooling = powf(0.01f, 1 / (float)rounds);
    for (size_t round = 0; round < rounds; round++, heat *= cooling) {
        if (!mutate(&one->problem, random, current, next)) continue;
        float tried = sq_cost(one, next);
        if (tried > seconds * (1 - heat * sq_log2(sq_random_uniform(random) + 1e-9f))) continue;
        seqtune_decision *old = current;
        current = next, next = old, seconds = tried;
        if (seconds < best->seconds)
            sq_decision_copy(&best->decision, current), best->seconds = seconds;
    }
}

/* Short runs from many starts; then a long, cool one from the best. */
void sq_optimise(const sq_nest *one, sq_random *random, size_t effort, seqtune_decision *decision) {
    size_t budget = effort * (size_t)decision->step_count, restarts = 2 + effort / 600;
    found best = {.seconds = sq_cost(one, decision)};
    sq_decision_copy(&best.decision, decision);
    for (size_t restart = 0; restart < restarts; restart++) {
        if (restart % 3 == 1) sq_decision_copy(decision, &best.decision);
        if (restart % 3 == 2) sq_random_decision(&one->problem, random, decision);
        if (restart % 3 == 0 && restart) sq_hand_rule(&one->problem, decision);
        anneal(one, random, 3 * budget / 4 / restarts + 1, restart ? 0.12f : 0.03f, decision,
               &best);
    }
    anneal(one, random, budget / 4 + 1, 0.02f, &best.decision, &best);
    sq_decision_copy(decision, &best.decision);
}
