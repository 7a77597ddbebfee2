/* Finding the case that sizes belong to, and the cases near them. */
#pragma once

#include "autotuner/history.h"

#define SQ_MAX_NEAR_CASES 80

/* 0, 1 and each negative size are like no other. */
bool sq_aligned_alike(const sq_history *history, int64_t a, int64_t b);
/* Whether they are close, and aligned alike. */
bool sq_sizes_alike(const sq_history *history, const int64_t *a, const int64_t *b);
/* The case that these sizes share, or -1. `first` is decide's answer for them. */
int sq_case_find(const sq_history *history, const int64_t *sizes, const seqtune_decision *first);
/* Up to `most` cases but `own` that have tried several configurations, nearest first. */
size_t sq_cases_near(const sq_history *history, const sq_case *own, const int64_t *sizes,
                     size_t most, sq_case **found, float *distances);
