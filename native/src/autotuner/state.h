/* What an autotuner holds, and the way in and out of it. */
#pragma once

#include "autotuner/lock.h"
#include "autotuner/steering.h"
#include "autotuner/store.h"

struct seqtune_autotuner {
    sq_memo memo; /* by sizes in the caller's order */
    atomic_size_t line_count;
    sq_lock lock; /* guards all that follows, and writing to `memo` */
    sq_owner owner;
    sq_store store;
    sq_steering steering;
};

/* Takes the lock, and learns what other processes have stored. False where sq_lock_take is: the
 * caller must then do without the history. */
bool sq_autotuner_enter(seqtune_autotuner *autotuner);
/* The same, for a call that cannot do without it. `autotuner` may be NULL. */
seqtune_status sq_autotuner_enter_or_fail(seqtune_autotuner *autotuner, seqtune_error *error);
/* Stores the new entries, and releases the lock. */
void sq_autotuner_leave(seqtune_autotuner *autotuner);
/* The entries from `first` on were merged. Empties the memo if that, or anything since the last
 * call, may have changed an answer. */
void sq_autotuner_learned(seqtune_autotuner *autotuner, size_t first);
