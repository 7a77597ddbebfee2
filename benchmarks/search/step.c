/* step MODEL LEVELS SIZE... < SECONDS: replays a search, and prints its trials and then the
 * median nanoseconds of one tell and ask. LEVELS is a file of seqtune_level structs. */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <seqtune.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_STEPS = 64, REPEATS = 501 };

static seqtune_error error = SEQTUNE_ERROR_INIT;

static void check(seqtune_status status) {
    if (status == SEQTUNE_OK) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static seqtune_tuner *open_tuner(const char *model_path, const char *levels_path) {
    seqtune_level levels[SEQTUNE_MAX_LEVELS];
    FILE *file = fopen(levels_path, "rb");
    size_t count = file ? fread(levels, sizeof *levels, SEQTUNE_MAX_LEVELS, file) : 0;
    seqtune_machine *machine;
    seqtune_model *model;
    seqtune_tuner *tuner;
    check(seqtune_machine_create(NULL, levels, count, sizeof *levels, &machine, &error));
    check(seqtune_model_load(model_path, NULL, &model, &error));
    check(seqtune_model_bind(model, machine, NULL, &tuner, &error));
    return tuner;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 3 + SEQTUNE_MAX_SIZES) return 2;
    seqtune_tuner *tuner = open_tuner(argv[1], argv[2]);
    int64_t sizes[SEQTUNE_MAX_SIZES];
    for (int at = 3; at < argc; at++) sizes[at - 3] = atoll(argv[at]);
    double seconds[MAX_STEPS], costs[REPEATS];
    int steps = 0;
    while (steps < MAX_STEPS && scanf("%lf", &seconds[steps]) == 1) steps++;

    for (int repeat = -1; repeat < REPEATS; repeat++) {
        seqtune_search *search;
        seqtune_decision trial = SEQTUNE_DECISION_INIT;
        check(seqtune_search_create(tuner, sizes, (size_t)argc - 3, &search, &error));
        check(seqtune_search_ask(search, &trial, &error));
        double start = now();
        for (int step = 0; step < steps; step++) {
            check(seqtune_search_tell(search, &trial, seconds[step], &error));
            check(seqtune_search_ask(search, &trial, &error));
            for (int at = 0; repeat < 0 && at < trial.tunable_count; at++)
                printf("%" PRId64 " ", trial.tunables[at]);
        }
        if (repeat >= 0) costs[repeat] = (now() - start) / steps;
        seqtune_search_free(search);
    }
    qsort(costs, REPEATS, sizeof *costs, compare);
    printf("%.0f\n", costs[REPEATS / 2]);
    return 0;
}
