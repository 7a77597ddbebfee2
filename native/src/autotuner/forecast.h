/* What the timings of similar cases and similar configurations say of a flat kernel's candidates.
 * Cases are the rows of a sparse matrix and configurations its columns. A Gaussian process over
 * both fills in one row. */
#pragma once

#include "autotuner/history.h"
#include "autotuner/settings.h"

#define SQ_MAX_OBSERVATIONS 160

typedef struct sq_observation {
    uint32_t row;    /* among the forecast's rows */
    uint32_t column; /* among its columns */
    float residual;  /* the cost, less what the model expected */
    float variance;  /* of its noise */
} sq_observation;

typedef struct sq_forecast {
    const sq_kernel *kernel;
    const sq_forecast_settings *settings;
    float blind_weight; /* of what flat/blind.h expects */
    size_t row_count, column_count, observation_count;
    const int64_t *rows[SQ_MAX_OBSERVATIONS + 1]; /* sizes; the first is the row to fill in */
    const int64_t *columns;                       /* tunables */
    /* [columns][doubt_count]: ways in which the model may be wrong in the first row. The dot
     * product of two columns' doubts adds to their covariance. */
    const float *doubts;
    size_t doubt_count;
    sq_observation observations[SQ_MAX_OBSERVATIONS];
} sq_forecast;

/* How unlike two cases are, from the log2 of their sizes. */
static inline float sq_least_distance(size_t count, const float *a_logs, const float *b_logs) {
    float squares = 0, work = 0;
    for (size_t at = 0; at < count; at++) {
        float gap = a_logs[at] - b_logs[at];
        squares += gap * gap, work += gap;
    }
    return (squares + SQ_WORK_WEIGHT * work * work) * (1 / (1 + SQ_WORK_WEIGHT));
}

/* The same, and more for each size that is aligned in only one of them. */
float sq_case_distance(size_t count, const int64_t *a, const float *a_logs, const int64_t *b,
                       const float *b_logs);
/* For each column: the expected residual in the first row, and the variance of its difference from
 * the column `rival`, or its own variance if there is no such column. */
seqtune_status sq_forecast_row(const sq_forecast *forecast, size_t rival, float *means,
                               float *variances, seqtune_error *error);
