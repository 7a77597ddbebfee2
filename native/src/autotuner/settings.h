/* The autotuner's tuned numbers. They were chosen by replaying streams that docs/results.md does
 * not report: inductor_mm on the H100 in float16 and on the A100 in float32, sgemm_threads on the
 * Xeon, and single cases of gemm_gpu, conv2d_gpu and triton_matmul_square.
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

#define SQ_TIMING_SECONDS 1e-5f /* what a timed call costs in choose and record, from Python */
#define SQ_CHANGED_TIME 0.2f    /* in log time: four standard deviations of 5% noise */
#define SQ_WORTH_A_CHANGE 0.02f /* the least lead, in log time, for which a choice is taken back   \
                                 */
#define SQ_CHANGE_LEAD 4.0f     /* standard errors beyond that, since a long run has many duels */
#define SQ_PAIR_CLIP 0.25f      /* the most that one pair's difference counts, in log time */
#define SQ_LEAST_PAIRS 8
#define SQ_MOST_PAIRS 48
#define SQ_FAILURE_BACKOFF 4.0f  /* each failure in a row makes a rival wait this much longer */
#define SQ_DEBT 3.0f             /* timings that a rival may have before it has earned them */
#define SQ_DEAREST_DUE 64.0f     /* in calls; a dearer timing, such as a compile, must be earned */

/* ---- The variances of a cost's parts. A part is shared by similar configurations or is one
 * configuration's own, and it holds at all sizes, at nearby sizes or in one case. ---- */

#define SQ_SHARED_EVERYWHERE 0.022f
#define SQ_SHARED_NEARBY 0.034f
#define SQ_SHARED_HERE 0.0026f
#define SQ_OWN_EVERYWHERE 0.002f
#define SQ_OWN_NEARBY 0.0014f
#define SQ_OWN_HERE 0.0011f
#define SQ_CASE_OFFSET 0.19f /* all of a case's costs are known only against its fastest trial */
#define SQ_MODEL_DOUBT 1.0f  /* the weight of the covariance that the model itself expects */

/* ---- Observations ---- */

#define SQ_NEIGHBOUR_NOISE 0.009f /* the variance of one repeat in another case */
#define SQ_FAILED_COST 0.36f

/* ---- The distance between cases: the sum of the squared differences of log2 of their sizes ----
 */

#define SQ_REACH 18.0f           /* at which their likeness has halved */
#define SQ_WORK_WEIGHT 0.28f     /* of the same for the product of their sizes */
#define SQ_ALIGNMENT_WEIGHT 4.0f /* for each size that is aligned in only one */

/* ---- The distance between configurations, at 1 of which their likeness has halved ---- */

#define SQ_SLOPE 0.46f         /* from a tunable's least value to its greatest */
#define SQ_JUMP 0.1f           /* for any change of a tunable */
#define SQ_PRODUCT_SLOPE 0.14f /* as SQ_SLOPE, for the product of all tunables */

/* ---- Picking ---- */

/* With no model, the cost expected of each tunable at an end of its range. It is divided by the
 * number of cases that have a say, since their timings know better. */
#define SQ_EDGE_COST 0.04f
#define SQ_ANSWER_LEAD 0.005f /* by which decide's answer is expected to beat the rest */
#define SQ_EXPLORATION_WEIGHT                                                                      \
    0.55f /* the share of a candidate's variance that counts toward its gain */
#define SQ_TRIAL_COST_WEIGHT 0.013f /* the weight of what a trial itself is expected to cost */
#define SQ_FIRST_CAUTION 0.19f      /* standard deviations that count against a first choice */
