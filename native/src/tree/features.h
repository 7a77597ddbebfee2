/* What a tree model sees at one level: first what varies with the sizes, then what bind fixes. */
#pragma once

#include "space/speeds.h"
#include "tree/proposal.h"

#define SQ_MAX_VARYING (SEQTUNE_MAX_SIZES + SEQTUNE_MAX_LOOPS + 3)
#define SQ_MAX_FIXED (64 + 10 * SEQTUNE_MAX_LOOPS + SQ_MAX_VARIANTS)

typedef struct sq_feature_set {
    const char *name;
    int (*varying_count)(const sq_kernel *kernel);
    int (*fixed_count)(const sq_kernel *kernel);
    int (*output_count)(const sq_kernel *kernel);
    /* Reads the steps before `step`. */
    void (*varying)(const sq_problem *problem, const seqtune_decision *decision, int step,
                    float *row);
    void (*fixed)(const sq_rules *rules, const sq_speeds *speeds, const int *variant_choices,
                  int step, float *row);
    /* Turns the graph's outputs into a proposal, in place; NULL if they are one already. */
    void (*propose)(int loops, float *outputs);
    /* The outputs that would give this step: what a learner is trained on. */
    void (*label)(const sq_problem *problem, int step, const seqtune_decision *decision,
                  float *outputs);
    /* Sets a step from a proposal. */
    void (*apply)(const sq_problem *problem, int step, const float *proposal,
                  seqtune_decision *decision);
    bool waives_crowded_caches; /* as in sq_rules; the first release's models knew no such case */
} sq_feature_set;

/* "tree-1" sees across levels, in logarithms. "tree-2" also sees the user's rules, and answers in
 * whole warps. "paper-1" is the mapping paper's. */
extern const sq_feature_set sq_tree_1_features, sq_tree_2_features, sq_paper_features;

/* NULL if there is none of that name. */
const sq_feature_set *sq_feature_set_named(sq_span name);
/* Whether an input of "tree-2" tells of the parent's block, of other levels, or of speeds. */
bool sq_feature_is_cross_level(const sq_kernel *kernel, int index);
