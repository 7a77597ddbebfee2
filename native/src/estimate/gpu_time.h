/* The estimator for GPUs: counts to seconds. docs/cost-model.md explains the model. */
#pragma once

#include "estimate/gpu_hardware.h"
#include "seqtune_estimate.h"

typedef struct sq_launch_time {
    double seconds;      /* as if it could launch */
    seqtune_limit limit; /* likewise */
    float registers, shared_bytes, resident_groups;
    bool spills;
} sq_launch_time;

sq_launch_time sq_gpu_time(const seqtune_counts *counts, const sq_gpu *gpu, const sq_constants *c);
