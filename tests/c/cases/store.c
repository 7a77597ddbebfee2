/* Autotuners with a store, in a program that has threads, forks and signal handlers. */
#define _DEFAULT_SOURCE
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

enum { THREADS = 4, CALLS = 60, FORKS = 8, SIGNALS = 20, PATIENCE_SECONDS = 120 };

static objects held;
static char folder[256];
static seqtune_autotuner *shared[2];
static atomic_int turn, forks_left, signals_left;

static seqtune_autotuner *open_store(void) {
    seqtune_autotuner_options options = SEQTUNE_AUTOTUNER_OPTIONS_INIT;
    options.folders = (const char *[]){folder}, options.folder_count = 1;
    seqtune_autotuner *autotuner;
    OK(seqtune_autotuner_create(held.tuner, 3, &options, &autotuner, &error));
    return autotuner;
}

static void begin(const inputs *in) {
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/seqtune-XXXXXX", temporary ? temporary : "/tmp");
    CHECK(mkdtemp(folder));
    OK(load_objects(in, &held));
    shared[0] = open_store(), shared[1] = open_store();
    alarm(PATIENCE_SECONDS);
}

/* The store holds all that both know, and no line of it is damaged. */
static void end(void) {
    seqtune_autotuner *reader = open_store();
    CHECK(seqtune_autotuner_line_count(reader) > 1 && !seqtune_autotuner_store_problem(reader));
    for (int at = 0; at < 2; at++) {
        size_t lines = seqtune_autotuner_line_count(shared[at]), needed;
        seqtune_autotuner_write(shared[at], 0, lines, NULL, 0, &needed, NULL);
        char *text = malloc(needed);
        seqtune_merge_counts counts = SEQTUNE_MERGE_COUNTS_INIT;
        OK(seqtune_autotuner_write(shared[at], 0, lines, text, needed, NULL, &error));
        OK(seqtune_autotuner_merge(reader, text, needed, &counts, &error));
        CHECK(!counts.learned && !seqtune_autotuner_store_problem(shared[at]));
        free(text);
        seqtune_autotuner_free(shared[at]);
    }
    seqtune_autotuner_free(reader);
    free_objects(&held);
    DIR *files = opendir(folder);
    for (struct dirent *file; (file = readdir(files));) unlinkat(dirfd(files), file->d_name, 0);
    closedir(files);
    CHECK(!rmdir(folder));
}

/* Sizes move on every few calls, so that calls keep taking the lock and writing. */
static void call(seqtune_autotuner *autotuner) {
    int64_t step = atomic_fetch_add(&turn, 1) / 16 % 400;
    const int64_t sizes[] = {256 + 97 * step, 512, 9, 9};
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    OK(seqtune_autotuner_choose(autotuner, sizes, held.size_count, &decision, NULL, &error));
    OK(seqtune_autotuner_record(autotuner, sizes, held.size_count, &decision, 1, &error));
}

/* A call that gave up on the lock would choose and record without a word, but `save` says so. */
static void call_and_save(void) {
    call(shared[0]);
    OK(seqtune_autotuner_save(shared[0], &error));
}

static void *work(void *autotuner) {
    for (int count = 0; count < CALLS || atomic_load(&forks_left); count++) call(autotuner);
    return NULL;
}

void case_store_threads_and_forks(const inputs *in) {
    pthread_t threads[THREADS];
    begin(in);
    atomic_store(&forks_left, FORKS);
    for (int at = 0; at < THREADS; at++)
        CHECK(!pthread_create(&threads[at], NULL, work, shared[at % 2]));
    do {
        pid_t child = fork();
        if (!child) {
            alarm(PATIENCE_SECONDS);
            call_and_save();
            _exit(0);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && !status);
    } while (atomic_fetch_sub(&forks_left, 1) > 1);
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
    end();
}

static void handle(int number) {
    (void)number;
    call_and_save();
    atomic_fetch_sub(&signals_left, 1);
}

/* The timer counts the time that the program runs, nearly all of which is inside a call. */
void case_store_signals(const inputs *in) {
    begin(in);
    CHECK(!sigaction(SIGPROF, &(struct sigaction){.sa_handler = handle}, NULL));
    for (atomic_store(&signals_left, SIGNALS); atomic_load(&signals_left);) {
        int before = atomic_load(&signals_left);
        CHECK(!setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 100}, NULL));
        while (atomic_load(&signals_left) == before) call(shared[before % 2]);
    }
    end();
}
