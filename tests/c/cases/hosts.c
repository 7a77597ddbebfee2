/* The answers do not depend on what the host process does. */
#define _POSIX_C_SOURCE 200809L
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

enum { THREADS = 8, ROUNDS = 40 };

typedef struct worker {
    pthread_t thread;
    const objects *held;
    seqtune_search *search;
    pthread_barrier_t *start;
    uint64_t digest;
} worker;

static void *work(void *argument) {
    worker *self = argument;
    if (self->start) pthread_barrier_wait(self->start);
    OK(use_objects(self->held, ROUNDS, &self->digest));
    OK(use_machines(&self->digest));
    return NULL;
}

static void *search_and_free(void *argument) {
    worker *self = argument;
    OK(use_search(self->search, &self->digest));
    seqtune_search_free(self->search);
    return NULL;
}

/* The threads come first, so that they would meet anything that the library sets up lazily. */
void case_threads(const inputs *in) {
    objects held;
    OK(load_objects(in, &held));
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    worker workers[THREADS], alone = {.held = &held};
    for (worker *each = workers; each < workers + THREADS; each++) {
        *each = (worker){.held = &held, .start = &start};
        CHECK(!pthread_create(&each->thread, NULL, work, each));
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    work(&alone);
    for (int i = 0; i < THREADS; i++) CHECK(workers[i].digest == alone.digest);
    pthread_barrier_destroy(&start);

    /* Whichever thread ends last frees the tuner and the model. */
    for (worker *each = workers; each < workers + THREADS; each++) {
        OK(seqtune_search_create(held.tuner, sizes_for(0), held.size_count, &each->search, &error));
        CHECK(!pthread_create(&each->thread, NULL, search_and_free, each));
    }
    free_objects(&held);
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) CHECK(workers[i].digest == workers[0].digest);
}

static atomic_bool stop_deciding;

static void *keep_deciding(void *argument) {
    const objects *held = argument;
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    while (!stop_deciding)
        OK(seqtune_tuner_decide(held->tuner, sizes_for(0), held->size_count, &decision, &error));
    return NULL;
}

/* Another thread is inside decide at the fork: a lock that it held would hang the child. */
void case_fork(const inputs *in) {
    objects held;
    uint64_t wanted = 0, digest = 0;
    OK(load_objects(in, &held));
    OK(use_objects(&held, 3, &wanted));
    pthread_t thread;
    stop_deciding = false;
    CHECK(!pthread_create(&thread, NULL, keep_deciding, &held));
    for (int round = 0; round < 4; round++) {
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
        pid_t child = fork();
        CHECK(child >= 0);
        if (!child) {
            alarm(300);
            OK(use_objects(&held, 3, &digest));
            free_objects(&held);
            _exit(digest != wanted);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    stop_deciding = true;
    pthread_join(thread, NULL);
    free_objects(&held);
}

void case_locale(const inputs *in) {
    uint64_t wanted, digest;
    char half[8];
    OK(whole_session(in, &wanted));
    CHECK(setlocale(LC_ALL, ""));
    snprintf(half, sizeof half, "%.1f", 0.5);
    CHECK(!strcmp(half, "0,5"));
    OK(whole_session(in, &digest));
    CHECK(digest == wanted);
    setlocale(LC_ALL, "C");
}

static void *run_session(void *in) {
    uint64_t digest;
    OK(whole_session(in, &digest));
    return NULL;
}

/* Runtimes give their threads small stacks. This is macOS's default, with a sanitizer's padding. */
void case_small_stack(const inputs *in) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(!pthread_attr_setstacksize(&attributes, 512 << 10));
    CHECK(!pthread_create(&thread, &attributes, run_session, (void *)in));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}
