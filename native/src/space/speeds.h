/* A machine's speeds, with typical values in place of unknown ones. */
#pragma once

#include <stdbool.h>

#include "machine/machine.h"

typedef struct sq_speeds {
    /* The level that computes: the innermost multiprocessor or core, or else the leaf. Whatever
     * lies below it shares its flops. */
    int unit;
    bool on_gpu;
    float lanes;
    /* Per level, with the meanings of seqtune_level. */
    float flops[SEQTUNE_MAX_LEVELS], bandwidth[SEQTUNE_MAX_LEVELS], latency[SEQTUNE_MAX_LEVELS];
    float units[SEQTUNE_MAX_LEVELS]; /* how many compute under one node */
} sq_speeds;

void sq_speeds_init(sq_speeds *speeds, const sq_levels *machine);
