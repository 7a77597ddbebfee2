/* Sizes that vary have many cases, and each would pay for trying what the others know to be
 * hopeless. That becomes a trial with no run instead, which only the re-checks time. */
#pragma once

#include "autotuner/history.h"

/* For the case's planned configuration, if it has one. */
seqtune_status sq_skip_if_hopeless(sq_history *history, sq_case *own, seqtune_error *error);
/* Once nothing more is planned: takes back the skips if this case is unlike those around it. To
 * tell that, at least two configurations must run. */
void sq_reconsider_skips(const sq_history *history, sq_case *own);
