/* A validated machine. */
#ifndef SQ_MACHINE_H
#define SQ_MACHINE_H

#include "base/error.h"

/* All that a tuner may know of a machine: it has no name. Plain data. */
typedef struct sq_levels {
    int count;                            /* 2 to SEQTUNE_MAX_LEVELS */
    int64_t leaves;                       /* the product of all `children` */
    seqtune_level at[SEQTUNE_MAX_LEVELS]; /* root first */
} sq_levels;

const sq_levels *sq_machine_levels(const seqtune_machine *machine);

#endif
