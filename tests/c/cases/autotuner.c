/* Autotuners: one thread's whole use of them, and many threads' use of one. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>

#include "cases.h"

enum { THREADS = 6, CASES = 3, CALLS = 150, TEXT = 1 << 16 };

/* A made-up time, which depends on the decision alone. */
static double seconds_of(const seqtune_decision *decision) {
    uint64_t digest = 0;
    seqtune_decision plain = *decision;
    plain.basis = 0;
    fold_decision(&digest, &plain);
    return 1 + (double)(digest % 1009) / 100;
}

static seqtune_status call(seqtune_autotuner *autotuner, const objects *held, const int64_t *sizes,
                           bool fails, seqtune_decision *decision, int *is_trial) {
    size_t count = held->size_count;
    TRY(seqtune_autotuner_choose(autotuner, sizes, count, decision, is_trial, &error));
    CHECK(seqtune_tuner_check(held->tuner, sizes, count, decision, &error) == SEQTUNE_OK);
    return fails ? seqtune_autotuner_record_failure(autotuner, sizes, count, decision, &error)
                 : seqtune_autotuner_record(autotuner, sizes, count, decision, seconds_of(decision),
                                            &error);
}

static const int64_t *case_sizes(int number) {
    static const int64_t sizes[][4] = {{900, 900, 9, 9}, {2000, 1500, 9, 9}, {7000, 300, 5, 5}};
    return sizes[number % CASES];
}

static seqtune_status send(seqtune_autotuner *from, seqtune_autotuner *to) {
    static _Thread_local char text[TEXT];
    size_t needed;
    seqtune_merge_counts counts = SEQTUNE_MERGE_COUNTS_INIT;
    TRY(seqtune_autotuner_write(from, 0, seqtune_autotuner_line_count(from), text, TEXT, &needed,
                                &error));
    TRY(seqtune_autotuner_merge(to, text, needed, &counts, &error));
    CHECK(!counts.damaged && !counts.foreign);
    return SEQTUNE_OK;
}

/* The winner becomes much slower, so re-checks open its case again. Then it is forgotten. */
static seqtune_status slow_down(seqtune_autotuner *autotuner, const objects *held) {
    const int64_t *sizes = case_sizes(2);
    size_t count = held->size_count;
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    for (int is_trial = 1; is_trial;) {
        TRY(seqtune_autotuner_choose(autotuner, sizes, count, &decision, &is_trial, &error));
        TRY(seqtune_autotuner_record_measured(autotuner, sizes, count, &decision,
                                              seconds_of(&decision), &error));
    }
    double usual = seconds_of(&decision);
    for (int round = 0, is_trial; round < 250; round++) {
        TRY(seqtune_autotuner_choose(autotuner, sizes, count, &decision, &is_trial, &error));
        double seconds = seconds_of(&decision) == usual ? 20 * usual : seconds_of(&decision);
        if (is_trial)
            TRY(seqtune_autotuner_record(autotuner, sizes, count, &decision, seconds, &error));
    }
    CHECK(seconds_of(&decision) != usual);
    TRY(seqtune_autotuner_record_passing_failure(autotuner, sizes, count, &decision, &error));
    return seqtune_autotuner_reset(autotuner, sizes, count, &error);
}

static seqtune_status tune_and_send(seqtune_autotuner *first, seqtune_autotuner *second,
                                    const objects *held, uint64_t *digest) {
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    for (int round = 0; round < 10; round++)
        TRY(call(first, held, case_sizes(0), round == 9, &decision, NULL));
    TRY(send(first, second));
    TRY(slow_down(second, held));
    TRY(seqtune_autotuner_best(second, case_sizes(1), held->size_count, &decision, &error));
    fold_decision(digest, &decision);
    return SEQTUNE_OK;
}

seqtune_status use_autotuner(const objects *held, uint64_t *digest) {
    seqtune_autotuner *first = NULL, *second = NULL;
    seqtune_status status = seqtune_autotuner_create(held->tuner, 2, NULL, &first, &error);
    if (!status) status = seqtune_autotuner_create(held->tuner, 2, NULL, &second, &error);
    if (!status) status = tune_and_send(first, second, held, digest);
    seqtune_autotuner_free(first);
    seqtune_autotuner_free(second);
    return status;
}

typedef struct worker {
    pthread_t thread;
    int number;
    const objects *held;
    seqtune_autotuner **shared; /* two, which send each other their lines */
} worker;

static void *work(void *argument) {
    const worker *self = argument;
    seqtune_autotuner *own = self->shared[self->number % 2];
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    for (int round = 0; round < CALLS; round++) {
        const int64_t *sizes = case_sizes(round + self->number);
        bool fails = !self->number && round % 50 == 49; /* which voids the settled answers */
        OK(call(own, self->held, sizes, fails, &decision, NULL));
        OK(seqtune_autotuner_best(own, sizes, self->held->size_count, &decision, &error));
        if (round % 40 == self->number) OK(send(own, self->shared[1 - self->number % 2]));
    }
    return NULL;
}

void case_autotuner_threads(const inputs *in) {
    objects held;
    seqtune_autotuner *shared[2];
    worker workers[THREADS];
    OK(load_objects(in, &held));
    seqtune_autotuner_options options = SEQTUNE_AUTOTUNER_OPTIONS_INIT;
    options.recheck = 0; /* a re-check is a trial */
    for (int at = 0; at < 2; at++)
        OK(seqtune_autotuner_create(held.tuner, 4, &options, &shared[at], &error));
    for (int at = 0; at < THREADS; at++) {
        workers[at] = (worker){.number = at, .held = &held, .shared = shared};
        CHECK(!pthread_create(&workers[at].thread, NULL, work, &workers[at]));
    }
    for (int at = 0; at < THREADS; at++) pthread_join(workers[at].thread, NULL);

    for (int number = 0; number < CASES; number++) { /* both settle, and on the same answer */
        seqtune_decision answers[2] = {SEQTUNE_DECISION_INIT, SEQTUNE_DECISION_INIT};
        int is_trial = 1;
        OK(send(shared[1], shared[0]));
        for (int round = 0; is_trial && round < CALLS; round++)
            OK(call(shared[0], &held, case_sizes(number), false, &answers[0], &is_trial));
        CHECK(!is_trial);
        OK(send(shared[0], shared[1]));
        OK(call(shared[1], &held, case_sizes(number), false, &answers[1], &is_trial));
        CHECK(!is_trial && seconds_of(&answers[0]) == seconds_of(&answers[1]));
    }
    free_objects(&held);
    seqtune_autotuner_free(shared[0]);
    seqtune_autotuner_free(shared[1]);
}

#define REFUSED(call) CHECK((call) == SEQTUNE_BAD_ARGUMENT)

void case_autotuner_nulls(const inputs *in) {
    objects held;
    OK(load_objects(in, &held));
    const int64_t *sizes = case_sizes(0);
    size_t count = held.size_count, needed;
    seqtune_autotuner *own;
    seqtune_decision decision = SEQTUNE_DECISION_INIT, unset = {0};
    REFUSED(seqtune_autotuner_create(NULL, 1, NULL, &own, &error));
    REFUSED(seqtune_autotuner_create(held.tuner, 1, NULL, NULL, &error));
    REFUSED(seqtune_autotuner_create(held.tuner, 1, &(seqtune_autotuner_options){0}, &own, &error));
    OK(seqtune_autotuner_create(held.tuner, 0, NULL, &own, NULL));
    OK(seqtune_autotuner_choose(own, sizes, count, &decision, NULL, NULL));
    REFUSED(seqtune_autotuner_choose(NULL, sizes, count, &decision, NULL, &error));
    REFUSED(seqtune_autotuner_choose(own, NULL, count, &decision, NULL, &error));
    REFUSED(seqtune_autotuner_choose(own, sizes, count, &unset, NULL, &error));
    REFUSED(seqtune_autotuner_best(own, sizes, count, NULL, &error));
    REFUSED(seqtune_autotuner_record(own, sizes, count, NULL, 1, &error));
    REFUSED(seqtune_autotuner_record(own, sizes, count, &decision, -1, &error));
    REFUSED(seqtune_autotuner_record_failure(NULL, sizes, count, &decision, &error));
    REFUSED(seqtune_autotuner_reset(own, NULL, count, &error));
    REFUSED(seqtune_autotuner_reset_all(NULL, &error));
    REFUSED(seqtune_autotuner_write(own, 0, 2, NULL, 0, &needed, &error));
    REFUSED(seqtune_autotuner_merge(own, NULL, 1, NULL, &error));
    REFUSED(seqtune_autotuner_merge(own, "", 0, &(seqtune_merge_counts){0}, &error));
    REFUSED(seqtune_autotuner_save(NULL, &error));
    REFUSED(seqtune_default_trials(NULL, &error));
    CHECK(!seqtune_autotuner_folder(NULL, 0) && !seqtune_autotuner_store_problem(NULL));
    seqtune_autotuner_options options = SEQTUNE_AUTOTUNER_OPTIONS_INIT;
    options.folder_count = 1;
    REFUSED(seqtune_autotuner_create(held.tuner, 1, &options, &own, &error));
    options.folders = (const char *[]){NULL};
    REFUSED(seqtune_autotuner_create(held.tuner, 1, &options, &own, &error));
    seqtune_autotuner_free(own);
    options.size = offsetof(seqtune_autotuner_options, folders); /* as the first release had it */
    OK(seqtune_autotuner_create(held.tuner, 1, &options, &own, &error));
    CHECK(!seqtune_autotuner_file_name(NULL) && !seqtune_autotuner_line_count(NULL));
    seqtune_autotuner_free(NULL);
    seqtune_autotuner_free(own);
    free_objects(&held);
}
