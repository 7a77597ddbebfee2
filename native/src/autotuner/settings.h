/* The autotuner's tuned numbers. They were chosen by replaying what docs/results.md does not
 * report: inductor_mm on the H100 in float16 and on the A100 in float32, sgemm_threads on the Xeon,
 * triton_matmul_square, and the GPUs that benchmarks/autotuner/replay.py leaves out.
 *
 * A cost is a log slowdown that flattens out, as in flat/prior.h. */
#pragma once

/* ---- The race ---- */

#define SQ_CLEAR_LEAD 2.0f   /* standard errors between two trials that end the slower one */
#define SQ_LEAST_NOISE 0.02f /* of a log time, since a few repeats may agree by chance */
/* Standard deviations of one run by which a trial must change to show that the machine has. */
#define SQ_CLEAR_CHANGE 4.0f
#define SQ_SINGLE_RUN_DOUBT 0.1f /* in log time, against one run that seems the fastest so far */

/* ---- Re-checks. These were set on made-up clocks with 0 to 10% noise. ---- */

#define SQ_TIMING_SECONDS 5e-5f /* what a timed call costs in the Python decorator */
#define SQ_CHANGED_TIME 0.2f    /* in log time: four standard deviations of 5% noise */
#define SQ_WORTH_A_CHANGE                                                                          \
    0.02f                   /* the least lead, in log time, for which a choice is taken back       \
                             */
#define SQ_CHANGE_LEAD 4.0f /* standard errors beyond that, since a long run has many duels */
#define SQ_PAIR_CLIP 0.25f  /* the most that one pair's difference counts, in log time */
#define SQ_LEAST_PAIRS 8
#define SQ_MOST_PAIRS 48
/* The sum of the pairs' differences that ends a play-off. Under 5% noise, one that is 3% slower
 * gets there in about one play-off of 2,000. */
#define SQ_PLAY_OFF_LEAD 1.0f
#define SQ_PLAY_OFF_PAIRS 96
#define SQ_FAILURE_BACKOFF 4.0f /* each failure in a row makes a rival wait this much longer */
#define SQ_DEBT 3.0f            /* timings that a rival may have before it has earned them */
#define SQ_DEAREST_DUE 64.0f    /* in calls; a dearer timing, such as a compile, must be earned */

/* ---- The forecast ---- */

#define SQ_CASE_OFFSET 0.19f  /* a variance: a case's costs are known only against its fastest */
#define SQ_MODEL_DOUBT 1.0f   /* the weight of the covariance that the model itself expects */
#define SQ_ANSWER_LEAD 0.005f /* by which decide's answer is expected to beat the rest */
#define SQ_EXPECTED_LOSS                                                                           \
    0.02f /* the cost over the leader's at which a trial is expected to lose                       \
           */

/* The distance between cases is the sum of the squared differences of log2 of their sizes, and: */
#define SQ_WORK_WEIGHT 0.28f     /* of the same for the product of their sizes */
#define SQ_ALIGNMENT_WEIGHT 4.0f /* for each size that is aligned in only one */

/* The variances of a cost's parts: those that hold at all sizes, at nearby sizes, and in one case.
 */
typedef struct sq_variances {
    float everywhere, nearby, here;
} sq_variances;

typedef struct sq_forecast_settings {
    /* The distance between configurations: */
    float slope;         /* from a tunable's least value to its greatest */
    float jump;          /* for any change of it */
    float label_jump;    /* for a change of one that has labels, or only two values */
    float product_slope; /* as `slope`, for the product of all tunables */
    /* Their likeness is a narrow part, 1 / (1 + distance)^2, and this share of a broad one, which
     * has halved at this distance. */
    float broad_share, broad_reach;
    float case_reach;         /* the distance between cases at which their likeness has halved */
    sq_variances shared, own; /* by similar configurations, and one configuration's own */
    float run_variance;       /* of a single run, or of one in another case */
    float failed_cost;
    /* Picking: */
    float exploration;       /* the weight of a candidate's variance in its gain */
    float early_exploration; /* more of it, divided by the number of cases that have a say */
    float trial_cost_weight; /* of what a trial itself is expected to cost */
    float first_caution;     /* standard deviations that count against a first choice */
} sq_forecast_settings;

/* What is left to learn beside a model is small and smooth. With none, it is the whole landscape.
 */
extern const sq_forecast_settings sq_with_model, sq_with_no_model;
