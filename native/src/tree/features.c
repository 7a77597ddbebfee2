/* The feature set "tree-1". Stored models depend on every value here: a change needs a new name. */
#include "tree/features.h"

enum {
    KINDS = SEQTUNE_THREAD + 1,
    OWN_FIXED = 2 * KINDS + 5, /* what one level says of itself and its children */
    LOOK_AHEAD = 3,            /* how many levels below are described one by one */
    CROSS_FIXED = 15 + 4 * LOOK_AHEAD
};

/* Stands in for the log2 of a capacity that is unknown, or too large to matter. */
#define AMPLE 38.0f

static float log2_of(int64_t count) { return sq_log2((float)count); }

static float log2_capacity(int64_t bytes) { return sq_clamp(log2_of(bytes), 0, AMPLE); }

static int varying_count(const sq_kernel *kernel) {
    return kernel->size_count + kernel->loop_count + 2;
}

static int fixed_count(const sq_kernel *kernel) {
    return OWN_FIXED + kernel->variant_count + CROSS_FIXED;
}

static int output_count(const sq_kernel *kernel) { return SQ_PROPOSAL_WIDTH(kernel->loop_count); }

bool sq_feature_is_cross_level(const sq_kernel *kernel, int index) {
    int fixed_index = index - sq_tree_2_features.varying_count(kernel);
    if (fixed_index < 0) return index >= kernel->size_count;
    return fixed_index >= OWN_FIXED + kernel->variant_count && fixed_index < fixed_count(kernel);
}

static void varying(const sq_problem *problem, const seqtune_decision *decision, int step,
                    float *row) {
    const sq_rules *rules = problem->rules;
    int64_t room[SEQTUNE_MAX_LOOPS];
    const int64_t *parent =
        sq_parent(problem, decision, step); /* masked threads run all the same */
    if (rules->step[step].warp_log2 < 0) parent = sq_unmasked_parent(problem, decision, step, room);
    int count = 0;
    for (int at = 0; at < rules->kernel->size_count; at++) row[count++] = (float)problem->sizes[at];
    for (int loop = 0; loop < rules->loops; loop++) row[count++] = (float)parent[loop];
    int64_t started = 1; /* nodes of this level that are at work */
    for (int above = 0; above < step; above++)
        for (int loop = 0; loop < rules->loops; loop++)
            started *= decision->steps[above].ways[loop];
    row[count++] = (float)started;
    const seqtune_step *above = step ? &decision->steps[step - 1] : NULL;
    int64_t held =
        above ? above->footprint_bytes >> (above->pipeline - 1) : sq_footprint(problem, 0, parent);
    row[count++] = (float)sq_max(held, 1);
    for (int at = 0; at < count; at++)
        row[at] = sq_log2(row[at]); /* apart, so that it vectorises */
}

static float *own_features(const sq_rules *rules, int step, float *row) {
    const seqtune_level *level = &rules->machine->at[step];
    for (int kind = 0; kind < KINDS; kind++) *row++ = level[0].kind == kind;
    for (int kind = 0; kind < KINDS; kind++) *row++ = level[1].kind == kind;
    *row++ = (float)(rules->steps - step);
    *row++ = log2_of(level->children);
    *row++ = log2_capacity(rules->step[step].capacity);
    *row++ = level[1].bytes < 0;
    *row++ = log2_of(rules->element_bytes);
    return row;
}

/* log2 of the flops that a level can do in the time that it moves a byte. */
static float balance(const sq_speeds *speeds, int at) {
    return sq_clamp(sq_log2(speeds->flops[at]) - sq_log2(speeds->bandwidth[at]), -12, 20);
}

static float *summary_features(const sq_rules *rules, const sq_speeds *speeds, int step,
                               float *row) {
    const seqtune_level *levels = rules->machine->at;
    int64_t leaves = 1, least = SQ_HUGE_BYTES;
    float tightest_above = -4;
    for (int at = step + 1; at < rules->steps; at++) leaves *= levels[at].children;
    for (int at = step; at < rules->steps; at++) least = sq_min(least, rules->step[at].capacity);
    for (int at = 0; at < step; at++)
        tightest_above = sq_clamp(balance(speeds, at), tightest_above, 20);
    *row++ = step == 0;
    *row++ = step + 1 == rules->steps;
    *row++ = levels[0].kind == SEQTUNE_CLUSTER;
    *row++ = speeds->on_gpu;
    *row++ = sq_log2(speeds->lanes);
    *row++ = log2_of(leaves);
    *row++ = sq_log2(speeds->units[step + 1]);
    *row++ = log2_capacity(least);
    *row++ = levels[step].cache_bytes > 0 ? log2_capacity(levels[step].cache_bytes) - 16 : 0;
    *row++ = levels[step].bandwidth < 0;
    *row++ = sq_log2(speeds->flops[rules->steps]) - 36;
    *row++ = balance(speeds, step);
    *row++ = sq_log2(speeds->latency[step]) + 24;
    *row++ = step ? balance(speeds, step - 1) : -4;
    *row++ = tightest_above;
    return row;
}

static void fixed(const sq_rules *rules, const sq_speeds *speeds, const int *variant_choices,
                  int step, float *row) {
    row = own_features(rules, step, row);
    for (int at = 0; at < rules->kernel->variant_count; at++) *row++ = (float)variant_choices[at];
    row = summary_features(rules, speeds, step, row);
    for (int at = step + 1; at <= step + LOOK_AHEAD; at++) {
        bool exists = at < rules->steps;
        *row++ = exists;
        *row++ = exists ? log2_of(rules->step[at].children) : 0;
        *row++ = exists ? log2_capacity(rules->step[at].capacity) - 16 : 0;
        *row++ = exists ? balance(speeds, at) : 0;
    }
}

const sq_feature_set sq_tree_1_features = {
    "tree-1", varying_count, fixed_count,    output_count,      varying,
    fixed,    NULL,          sq_proposal_of, sq_proposal_apply, false,
};

const sq_feature_set *sq_feature_set_named(sq_span name) {
    if (sq_span_is(name, sq_tree_2_features.name)) return &sq_tree_2_features;
    if (sq_span_is(name, sq_tree_1_features.name)) return &sq_tree_1_features;
    return sq_span_is(name, sq_paper_features.name) ? &sq_paper_features : NULL;
}
