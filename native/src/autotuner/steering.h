/* The autotuner's choices, for one thread at a time. Sizes are in the kernel's order. */
#pragma once

#include "autotuner/history.h"

typedef struct sq_steering {
    sq_history history;
    size_t trials; /* the most that one case tries */
    float recheck; /* the share of a settled case's time that re-checks take */
} sq_steering;

typedef enum sq_purpose {
    SQ_TO_CALL,     /* choose */
    SQ_TO_REMEMBER, /* the same, but it is no call, so no re-check is due */
    SQ_TO_GUESS     /* best */
} sq_purpose;

typedef struct sq_choice {
    seqtune_decision decision;
    sq_recall state;         /* SQ_FORGOTTEN for a trial */
    sq_countdown *countdown; /* of a settled answer that is re-checked; or NULL */
} sq_choice;

/* What the caller says of a run. */
typedef enum sq_report {
    SQ_RAN,
    SQ_WAS_MEASURED,
    SQ_FAILED_FOR_GOOD,
    SQ_FAILED_IN_PASSING
} sq_report;

seqtune_status sq_steer(sq_steering *steering, const int64_t *sizes, sq_purpose purpose,
                        sq_choice *choice, seqtune_error *error);
/* `decision` is legal. A failure's `seconds` are not read. */
seqtune_status sq_steering_record(sq_steering *steering, const int64_t *sizes,
                                  const seqtune_decision *decision, sq_report report,
                                  double seconds, seqtune_error *error);
/* Forgets each case that these sizes could share, or with NULL all. */
seqtune_status sq_steering_reset(sq_steering *steering, const int64_t *sizes, seqtune_error *error);
