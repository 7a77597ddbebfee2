/* A validated machine. */
#pragma once

#include "base/text.h"
#include "machine/architectures.h"

/* All that a tuner may know of a machine: it has no name. Plain data. */
typedef struct sq_levels {
    int count;                                  /* 2 to SEQTUNE_MAX_LEVELS */
    int64_t leaves;                             /* the product of all `children` */
    seqtune_level at[SEQTUNE_MAX_LEVELS];       /* root first */
    char architecture[SQ_MAX_ARCHITECTURE + 1]; /* empty if it is unknown */
    int gpu_row; /* of the table of GPUs: that architecture's, or else a guess */
} sq_levels;

/* The innermost multiprocessor, or NULL on a CPU. */
const seqtune_level *sq_multiprocessor(const sq_levels *machine);

#define SQ_MAX_BYTES (INT64_C(1) << 60)
enum { SQ_MAX_NAME = 255, SQ_MAX_KIND_NAME = 63 };

/* What a Sequoia file says beyond the tree. It is kept only to be written back. */
typedef struct sq_spelling {
    int bits; /* of an address */
    struct {
        unsigned flags;
        char kind[SQ_MAX_KIND_NAME + 1];
    } at[SEQTUNE_MAX_LEVELS];
} sq_spelling;

struct seqtune_machine {
    sq_levels levels;
    sq_spelling *spelling; /* owned; NULL unless the machine came from Sequoia text */
    char name[];
};

/* Validates `levels`, whose `leaves` and `gpu_row` need not be set, and copies it. */
seqtune_status sq_machine_create(sq_span name, const sq_levels *levels, seqtune_machine **out,
                                 seqtune_error *error);
const sq_levels *sq_machine_levels(const seqtune_machine *machine);
/* Exact, in any locale. It leaves out the architecture, which is no part of a machine's identity.
 */
void sq_levels_write_toml(sq_writer *out, const char *name, const sq_levels *levels);
