/* A lock that is safe in a program with signal handlers and forks, made with no thread library.
 *
 * Signals are held back from a thread that has a lock, so a handler finds it free. A fork waits
 * until no thread has one, so the child finds what they guard whole. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Zeroed, it is free. */
typedef struct sq_lock {
    atomic_uint holder; /* 0, or the generation of the process that took it */
} sq_lock;

/* Call it before a lock's first use. False if there is no memory. */
bool sq_locks_prepare(void);
/* False, with nothing taken, where waiting would never end: this thread has a lock already, as when
 * a host's evaluator calls back; or the lock is abandoned. */
bool sq_lock_take(sq_lock *lock);
void sq_lock_release(sq_lock *lock);
/* A fork gave up waiting for it, so its holder is not in this process. */
bool sq_lock_is_abandoned(sq_lock *lock);

/* Paces the retries of one wait. It starts zeroed. */
typedef struct sq_wait {
    unsigned rounds;
    double start; /* seconds */
} sq_wait;

/* Lets others run for a moment. False once the wait has lasted `seconds`. */
bool sq_wait_more(sq_wait *wait, double seconds);
