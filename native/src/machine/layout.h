/* The inside of a seqtune_machine, for the files that make one or write one out. */
#ifndef SQ_MACHINE_LAYOUT_H
#define SQ_MACHINE_LAYOUT_H

#include "base/text.h"
#include "machine/machine.h"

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

/* Validates `levels`, whose `leaves` need not be set, and copies it. */
seqtune_status sq_machine_create(sq_span name, const sq_levels *levels, seqtune_machine **out,
                                 seqtune_error *error);

#endif
