/* A settled choose against decide, in turns, for each kind of model. The last column is a program
 * that times its re-checks: all that choose and record then take, for each call. */
#define _POSIX_C_SOURCE 200809L
#include <seqtune.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SHAPES = 256, CALLS = 100000, TURNS = 15 };
enum { DECIDE, CHOOSE, RECHECKED, WAYS };
#define SECONDS 1e-3 /* that a call is said to take */

static seqtune_error error = SEQTUNE_ERROR_INIT;
static int64_t shapes[SHAPES][3];

static void check(seqtune_status status) {
    if (status != SEQTUNE_OK) fprintf(stderr, "%s\n", error.message), exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static seqtune_autotuner *settled(const seqtune_tuner *tuner) {
    seqtune_autotuner *autotuner;
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    check(seqtune_autotuner_create(tuner, 4, NULL, &autotuner, &error));
    for (int at = 0; at < SHAPES; at++)
        for (int is_trial = 1; is_trial;) {
            check(seqtune_autotuner_choose(autotuner, shapes[at], 3, &decision, &is_trial, &error));
            check(seqtune_autotuner_record(autotuner, shapes[at], 3, &decision, SECONDS, &error));
        }
    return autotuner;
}

static void compare(const char *title, seqtune_model *model, const seqtune_machine *machine) {
    seqtune_tuner *tuner;
    check(seqtune_model_bind(model, machine, NULL, &tuner, &error));
    seqtune_autotuner *autotuners[] = {settled(tuner), settled(tuner)};
    seqtune_decision decision = SEQTUNE_DECISION_INIT;

    double least[WAYS] = {1e18, 1e18, 1e18};
    for (int turn = 0; turn < WAYS * TURNS; turn++) {
        int way = turn / TURNS, is_trial;
        if (way != RECHECKED) way = turn % 2; /* these two in turn */
        double start = now();
        for (int call = 0; call < CALLS && way == DECIDE; call++)
            check(seqtune_tuner_decide(tuner, shapes[call % SHAPES], 3, &decision, &error));
        for (int call = 0; call < CALLS && way != DECIDE; call++) {
            const int64_t *sizes = shapes[call % SHAPES];
            check(seqtune_autotuner_choose(autotuners[way == RECHECKED], sizes, 3, &decision,
                                           &is_trial, &error));
            if (is_trial && way == RECHECKED)
                check(
                    seqtune_autotuner_record(autotuners[1], sizes, 3, &decision, SECONDS, &error));
        }
        double each = (now() - start) / CALLS;
        if (each < least[way]) least[way] = each;
    }
    printf("| %s | %.0f ns | %.0f ns | %.2f | %.0f ns |\n", title, least[DECIDE], least[CHOOSE],
           least[CHOOSE] / least[DECIDE], least[RECHECKED]);
    for (int at = 0; at < 2; at++) seqtune_autotuner_free(autotuners[at]);
    seqtune_tuner_free(tuner);
    seqtune_model_free(model);
}

int main(int argc, char **argv) {
    for (int at = 0; at < 3 * SHAPES; at++) shapes[at / 3][at % 3] = 16 + rand() % 8000;
    seqtune_machine *machine;
    seqtune_model *model;
    seqtune_level levels[] = {SEQTUNE_LEVEL_INIT(SEQTUNE_DEVICE),
                              SEQTUNE_LEVEL_INIT(SEQTUNE_MULTIPROCESSOR),
                              SEQTUNE_LEVEL_INIT(SEQTUNE_THREAD)};
    levels[0].children = 108, levels[0].bytes = INT64_C(40) << 30;
    levels[1].children = 1024, levels[1].bytes = 166912, levels[1].lanes = 32;
    check(seqtune_machine_create("gpu", levels, 3, sizeof *levels, &machine, &error));
    puts("| Model | `decide` | Settled `choose` | Ratio | With re-checks |\n|---|---|---|---|---|");

    const int64_t values[] = {16, 32, 64, 128};
    seqtune_declaration kernel = SEQTUNE_DECLARATION_INIT;
    kernel.name = "declared", kernel.sizes = (const char *[]){"m", "n", "k"}, kernel.size_count = 3;
    kernel.tunables =
        (seqtune_tunable[]){{"a", values, NULL, 4}, {"b", values, NULL, 4}, {"c", values, NULL, 4}};
    kernel.tunable_count = 3;
    check(seqtune_model_declare(&kernel, &model, &error));
    compare("declared", model, machine);
    for (int at = 1; at < argc; at++) {
        check(seqtune_model_load_builtin(argv[at], NULL, &model, &error));
        compare(argv[at], model, machine);
    }
    seqtune_machine_free(machine);
    return 0;
}
