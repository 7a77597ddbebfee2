#define _GNU_SOURCE
#include "autotuner/lock.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

/* The longest that a fork waits for calls, or a call for a fork. Either may hold something of the
 * host's that the other needs. It is several times what merging a full store takes. */
#define FORK_SECONDS 2.0
#define YIELDS 20 /* before a wait begins to sleep; most locks are held for microseconds */
#define NAP_NANOSECONDS 100000

/* Before version 2.34, glibc keeps the standard names of these two in libpthread. */
#ifdef __GLIBC__
extern void *__dso_handle;
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
#define pthread_atfork(before, parent, child) __register_atfork(before, parent, child, __dso_handle)
#define pthread_sigmask sigprocmask
#endif

static atomic_uint generation = 1; /* a child's is its parent's plus 1 */
static atomic_int callers, forks;  /* threads that have or await a lock; threads that fork */

static _Thread_local struct {
    int depth; /* of the locks and forks that it is in */
    int error_number;
    sigset_t signals; /* that were blocked before */
} thread;

bool sq_wait_more(sq_wait *wait, double seconds) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    if (!wait->rounds) wait->start = now;
    if (now - wait->start >= seconds) return false;
    if (wait->rounds < YIELDS)
        wait->rounds++, sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    return true;
}

/* True if the thread was in no lock and no fork. A fault's own signal cannot wait. */
static bool hold_signals(void) {
    static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t held, before;
    sigfillset(&held);
    for (size_t at = 0; at < sizeof FAULTS / sizeof *FAULTS; at++) sigdelset(&held, FAULTS[at]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    if (thread.depth++) return false;
    thread.signals = before, thread.error_number = errno;
    return true;
}

static void release_signals(void) {
    if (--thread.depth) return;
    sigset_t before = thread.signals;
    errno = thread.error_number;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void before_fork(void) {
    int own = !hold_signals();
    atomic_fetch_add(&forks, 1);
    for (sq_wait wait = {0}; atomic_load(&callers) > own && sq_wait_more(&wait, FORK_SECONDS);) {
    }
}

static void after_fork_in_parent(void) {
    thread.error_number = errno; /* which says why a fork failed */
    atomic_fetch_sub(&forks, 1);
    release_signals();
}

static void after_fork_in_child(void) {
    atomic_fetch_add(&generation, 1);
    atomic_store(&forks, 0);
    atomic_store(&callers, thread.depth - 1);
    release_signals();
}

bool sq_locks_prepare(void) {
    static atomic_bool is_prepared;
    if (atomic_exchange(&is_prepared, true)) return true;
    if (!pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child)) return true;
    atomic_store(&is_prepared, false);
    return false;
}

bool sq_lock_is_abandoned(sq_lock *lock) {
    unsigned holder = atomic_load(&lock->holder);
    return holder && holder != atomic_load(&generation);
}

/* A caller is counted before it looks for a fork, and a fork before it looks for callers, so one of
 * them sees the other. */
static void join_callers(void) {
    sq_wait wait = {0};
    for (bool is_patient = true;;) {
        atomic_fetch_add(&callers, 1);
        if (!is_patient || !atomic_load(&forks)) return;
        atomic_fetch_sub(&callers, 1);
        while (atomic_load(&forks) && (is_patient = sq_wait_more(&wait, FORK_SECONDS))) {
        }
    }
}

bool sq_lock_take(sq_lock *lock) {
    if (!hold_signals() || sq_lock_is_abandoned(lock)) {
        release_signals();
        return false;
    }
    join_callers();
    unsigned own = atomic_load(&generation);
    sq_wait wait = {0};
    while (!atomic_compare_exchange_strong(&lock->holder, &(unsigned){0}, own))
        sq_wait_more(&wait, INFINITY);
    return true;
}

void sq_lock_release(sq_lock *lock) {
    atomic_store(&lock->holder, 0);
    atomic_fetch_sub(&callers, 1);
    release_signals();
}
