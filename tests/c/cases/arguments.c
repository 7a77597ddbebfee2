/* NULLs, and structs from another release of the header. */
#include "cases.h"

/* A call is refused with a message, and likewise when the caller wants no message. */
#define REFUSED(function, ...)                                                                     \
    do {                                                                                           \
        error.message[0] = '\0';                                                                   \
        CHECK(function(__VA_ARGS__, &error) == SEQTUNE_BAD_ARGUMENT && error.message[0]);          \
        CHECK(function(__VA_ARGS__, NULL) == SEQTUNE_BAD_ARGUMENT);                                \
    } while (0)

static void null_machines(void) {
    seqtune_machine *out = NULL;
    seqtune_level levels[2] = {SEQTUNE_LEVEL_INIT(SEQTUNE_MEMORY),
                               SEQTUNE_LEVEL_INIT(SEQTUNE_THREAD)};
    seqtune_probe_options options = SEQTUNE_PROBE_OPTIONS_INIT;
    options.cpu_count = 1;
    char text[8];
    REFUSED(seqtune_machine_create, "", NULL, 2, sizeof *levels, &out);
    REFUSED(seqtune_machine_create, "", levels, 2, sizeof *levels, NULL);
    REFUSED(seqtune_machine_parse_sequoia, NULL, 1, &out);
    REFUSED(seqtune_machine_parse_sequoia, "", 0, NULL);
    REFUSED(seqtune_machine_probe, NULL, NULL);
    REFUSED(seqtune_machine_probe, &options, &out);
    REFUSED(seqtune_machine_write_sequoia, NULL, text, sizeof text, NULL);
    CHECK(!out && !seqtune_machine_name(NULL) && !seqtune_machine_leaves(NULL));
    CHECK(!seqtune_machine_levels(NULL, levels, 2, sizeof *levels));
    CHECK(!seqtune_kind_name((seqtune_kind)7) && !seqtune_basis_name((seqtune_basis)4));
}

static void null_models(const inputs *in, const objects *held) {
    seqtune_model *out = NULL;
    seqtune_tuner *tuner = NULL;
    seqtune_evaluator no_run = SEQTUNE_EVALUATOR_INIT;
    REFUSED(seqtune_model_load, NULL, NULL, &out);
    REFUSED(seqtune_model_load, in->model, NULL, NULL);
    REFUSED(seqtune_model_load_memory, NULL, 8, NULL, &out);
    REFUSED(seqtune_model_load_builtin, NULL, NULL, &out);
    REFUSED(seqtune_model_load_builtin, "matmul", &no_run, &out);
    REFUSED(seqtune_model_bind, NULL, held->machine, NULL, &tuner);
    REFUSED(seqtune_model_bind, held->model, NULL, NULL, &tuner);
    REFUSED(seqtune_model_bind, held->model, held->machine, NULL, NULL);
    const char *const no_name[] = {NULL};
    seqtune_bind_options options[] = {
        {.size = sizeof *options, .size_names = no_name, .size_count = 1},
        {.size = sizeof *options, .variant_count = 1},
        {sizeof *options, .variant_names = no_name, .variant_values = no_name, .variant_count = 1},
    };
    for (int i = 0; i < 3; i++)
        REFUSED(seqtune_model_bind, held->model, held->machine, &options[i], &tuner);
    CHECK(!out && !tuner && !seqtune_builtin_bytes(NULL, NULL) && !seqtune_builtin_name(SIZE_MAX));
    CHECK(!seqtune_model_kernel(NULL) && !seqtune_model_count(NULL, SEQTUNE_SIZES));
    CHECK(!seqtune_model_name(NULL, SEQTUNE_SIZES, 0) && !seqtune_model_label(NULL, 0, 0));
    CHECK(!seqtune_model_bytes(NULL, NULL) && !seqtune_tuner_variant(NULL, 0));
}

/* Every call that takes a decision refuses `bad`. */
static void refuse_decision(const objects *held, seqtune_decision *bad) {
    const int64_t *sizes = sizes_for(0);
    size_t count = held->size_count;
    seqtune_search *search;
    uint64_t digest = 0;
    double seconds;
    OK(seqtune_search_create(held->tuner, sizes, count, &search, &error));
    REFUSED(seqtune_tuner_decide, held->tuner, sizes, count, bad);
    REFUSED(seqtune_tuner_check, held->tuner, sizes, count, bad);
    REFUSED(seqtune_tuner_write_sequoia, held->tuner, sizes, count, bad, NULL, 0, NULL);
    REFUSED(seqtune_search_ask, search, bad);
    OK(use_search(search, &digest));
    REFUSED(seqtune_search_tell, search, bad, 1.0);
    REFUSED(seqtune_search_tell_failure, search, bad);
    REFUSED(seqtune_search_best, search, bad, &seconds);
    REFUSED(seqtune_search_timing, search, 0, bad, &seconds);
    seqtune_search_free(search);
}

static void null_tuners(const objects *held) {
    const int64_t *sizes = sizes_for(0);
    seqtune_decision one = SEQTUNE_DECISION_INIT;
    seqtune_search *search = NULL;
    size_t count = held->size_count, found;
    REFUSED(seqtune_tuner_decide, NULL, sizes, count, &one);
    REFUSED(seqtune_tuner_decide, held->tuner, NULL, count, &one);
    REFUSED(seqtune_tuner_top, NULL, sizes, count, &one, 1, sizeof one, &found);
    REFUSED(seqtune_tuner_top, held->tuner, sizes, count, NULL, 1, sizeof one, &found);
    REFUSED(seqtune_tuner_top, held->tuner, sizes, count, &one, 1, sizeof one, NULL);
    REFUSED(seqtune_tuner_check, NULL, sizes, count, &one);
    REFUSED(seqtune_tuner_write_sequoia, NULL, sizes, count, &one, NULL, 0, &found);
    REFUSED(seqtune_search_create, NULL, sizes, count, &search);
    REFUSED(seqtune_search_create, held->tuner, NULL, count, &search);
    REFUSED(seqtune_search_create, held->tuner, sizes, count, NULL);
    REFUSED(seqtune_search_ask, NULL, &one);
    REFUSED(seqtune_search_tell, NULL, &one, 1.0);
    REFUSED(seqtune_search_tell_failure, NULL, &one);
    REFUSED(seqtune_search_best, NULL, &one, NULL);
    REFUSED(seqtune_search_timing, NULL, 0, &one, NULL);
    CHECK(!search && !seqtune_search_count(NULL));
    refuse_decision(held, NULL);
}

static void null_predictors(const inputs *in, const seqtune_predictor *predictor) {
    const char *names[] = {seqtune_predictor_name(predictor, SEQTUNE_SYSTEMS, 0)}, *none[] = {NULL};
    const double seconds[] = {1};
    seqtune_prediction times[64];
    size_t ranking[64], count, stride = sizeof *times;
    seqtune_predictor *out = NULL;
    REFUSED(seqtune_predictor_load, NULL, &out);
    REFUSED(seqtune_predictor_load, in->predictor, NULL);
    REFUSED(seqtune_predictor_load_memory, NULL, 8, &out);
    REFUSED(seqtune_predictor_new_program, NULL, names, seconds, 1, times, 64, stride);
    REFUSED(seqtune_predictor_new_program, predictor, NULL, seconds, 1, times, 64, stride);
    REFUSED(seqtune_predictor_new_program, predictor, none, seconds, 1, times, 64, stride);
    REFUSED(seqtune_predictor_new_program, predictor, names, NULL, 1, times, 64, stride);
    REFUSED(seqtune_predictor_new_program, predictor, names, seconds, 1, NULL, 64, stride);
    REFUSED(seqtune_predictor_new_program, predictor, names, seconds, 1, times, 64, 8);
    REFUSED(seqtune_predictor_new_system, NULL, names, seconds, 1, times, 64, stride);
    REFUSED(seqtune_predictor_select, NULL, names, seconds, 1, NULL, 0, ranking, 64, &count);
    REFUSED(seqtune_predictor_select, predictor, names, seconds, 1, none, 1, ranking, 64, &count);
    REFUSED(seqtune_predictor_select, predictor, names, seconds, 1, NULL, 0, NULL, 64, &count);
    REFUSED(seqtune_predictor_select, predictor, names, seconds, 1, NULL, 0, ranking, 64, NULL);
    CHECK(!out && !seqtune_predictor_count(NULL, SEQTUNE_SYSTEMS));
    CHECK(!seqtune_predictor_name(NULL, SEQTUNE_SYSTEMS, 0));
}

void case_nulls(const inputs *in) {
    objects held;
    OK(load_objects(in, &held));
    null_machines();
    null_models(in, &held);
    null_tuners(&held);
    null_predictors(in, held.predictor);
    free_objects(&held);
    free_objects(&(objects){0});
    seqtune_search_free(NULL);
}

/* A struct that really ends after `size` bytes, so that the sanitizer sees any access past it. */
static void *short_struct(uint32_t size) {
    uint32_t *start = calloc(1, size);
    *start = size;
    return start;
}

static void short_structs(const objects *held) {
    void *stub = short_struct(8);
    seqtune_machine *machine;
    seqtune_model *model;
    seqtune_tuner *tuner;
    seqtune_decision one;
    size_t found;
    REFUSED(seqtune_machine_probe, stub, &machine);
    REFUSED(seqtune_machine_create, "", stub, 2, 4, &machine);
    REFUSED(seqtune_model_load_builtin, "matmul", stub, &model);
    REFUSED(seqtune_model_bind, held->model, held->machine, stub, &tuner);
    REFUSED(seqtune_tuner_top, held->tuner, sizes_for(0), held->size_count, &one, 1, 8, &found);
    refuse_decision(held, stub);
    CHECK(seqtune_model_load("absent.onnx", NULL, &model, stub) == SEQTUNE_UNREADABLE);
    CHECK(strlen((char *)stub + offsetof(seqtune_error, message)) == 3);
    free(stub);
}

/* A later header appends fields. The library leaves them alone. */
static void longer_structs(const objects *held) {
    struct {
        seqtune_level level;
        int64_t later;
    } levels[4] = {[0].later = 5, [3].later = 5};
    seqtune_machine *machine;
    CHECK(seqtune_machine_levels(held->machine, &levels->level, 4, sizeof *levels) == 4);
    OK(seqtune_machine_create(NULL, &levels->level, 4, sizeof *levels, &machine, &error));
    CHECK(seqtune_machine_leaves(machine) == 14 * 512 && levels[0].later + levels[3].later == 10);
    seqtune_machine_free(machine);

    struct {
        seqtune_decision decision;
        int64_t later;
    } top[2] = {{.later = 5}, {.later = 5}}, one = {{.size = sizeof one}, 5};
    const int64_t *sizes = sizes_for(0);
    size_t count = held->size_count, found;
    uint64_t first = 0, decided = 0;
    OK(seqtune_tuner_top(held->tuner, sizes, count, &top->decision, 2, sizeof *top, &found,
                         &error));
    OK(seqtune_tuner_decide(held->tuner, sizes, count, &one.decision, &error));
    OK(seqtune_tuner_check(held->tuner, sizes, count, &top[found - 1].decision, &error));
    fold_decision(&first, &top->decision);
    fold_decision(&decided, &one.decision);
    CHECK(first == decided && top[0].later + top[1].later + one.later == 15);
}

static void short_buffer(const objects *held) {
    size_t needed = 0;
    seqtune_machine_write_sequoia(held->machine, NULL, 0, &needed, NULL);
    char *text = calloc(1, needed);
    CHECK(seqtune_machine_write_sequoia(held->machine, text, needed - 1, NULL, &error) ==
          SEQTUNE_SHORT_BUFFER);
    CHECK(!text[0]);
    OK(seqtune_machine_write_sequoia(held->machine, text, needed, NULL, &error));
    CHECK(strlen(text) == needed - 1);
    free(text);
}

void case_struct_sizes(const inputs *in) {
    objects held;
    OK(load_objects(in, &held));
    short_structs(&held);
    longer_structs(&held);
    short_buffer(&held);
    free_objects(&held);
}
