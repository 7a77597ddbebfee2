/* Allocation and ownership. The linker sends the library's allocations through the wrappers. */
#include <sanitizer/allocator_interface.h>

#include "cases.h"

static _Thread_local long until_failure = -1; /* the allocation that finds 0 here fails */

static bool fails(void) { return until_failure >= 0 && until_failure-- == 0; }

void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t),
    *__real_aligned_alloc(size_t, size_t);

void *__wrap_malloc(size_t bytes) { return fails() ? NULL : __real_malloc(bytes); }
void *__wrap_calloc(size_t count, size_t each) {
    return fails() ? NULL : __real_calloc(count, each);
}
void *__wrap_realloc(void *old, size_t bytes) {
    return fails() ? NULL : __real_realloc(old, bytes);
}
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return fails() ? NULL : __real_aligned_alloc(alignment, bytes);
}

/* The sanitizer's hooks also see what libc allocates for the library, as qsort and fopen do. */
static _Thread_local long allocations, live;

void __sanitizer_malloc_hook(const volatile void *block, size_t bytes) {
    (void)block, (void)bytes;
    allocations++, live++;
}

void __sanitizer_free_hook(const volatile void *block) { live -= block != NULL; }

static void fail_each_allocation(seqtune_status (*use)(const void *, uint64_t *),
                                 const void *subject) {
    uint64_t wanted, digest;
    OK(use(subject, &wanted));
    long turn = 0, live_before = live;
    for (bool reached = true; reached; turn++) {
        error.message[0] = '\0';
        until_failure = turn;
        seqtune_status status = use(subject, &digest);
        reached = until_failure < 0;
        until_failure = -1;
        if (status == SEQTUNE_OK)
            CHECK(digest == wanted);
        else
            CHECK(reached && status == SEQTUNE_NO_MEMORY && strstr(error.message, "memory"));
        CHECK(live == live_before);
    }
    CHECK(turn > 10);
}

static seqtune_status session(const void *in, uint64_t *digest) {
    return whole_session(in, digest);
}

static seqtune_status autotuning(const void *held, uint64_t *digest) {
    *digest = 0;
    return use_autotuner(held, digest);
}

void case_failed_allocations(const inputs *in) { fail_each_allocation(session, in); }

void case_autotuner_failed_allocations(const inputs *in) {
    objects held;
    OK(load_objects(in, &held));
    fail_each_allocation(autotuning, &held);

    /* A settled choose allocates nothing. */
    static const int64_t sizes[] = {900, 900, 9, 9};
    seqtune_autotuner *autotuner;
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    OK(seqtune_autotuner_create(held.tuner, 2, NULL, &autotuner, &error));
    for (int is_trial = 1; is_trial;) {
        OK(seqtune_autotuner_choose(autotuner, sizes, held.size_count, &decision, &is_trial,
                                    &error));
        OK(seqtune_autotuner_record(autotuner, sizes, held.size_count, &decision, 1, &error));
    }
    long before = allocations;
    OK(seqtune_autotuner_choose(autotuner, sizes, held.size_count, &decision, NULL, &error));
    CHECK(allocations == before);
    seqtune_autotuner_free(autotuner);
    free_objects(&held);
}

void case_decide_never_allocates(const inputs *in) {
    static const int64_t bad[][4] = {{0}, {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX}};
    objects held;
    long before = allocations;
    OK(load_objects(in, &held));
    CHECK(allocations > before);
    before = allocations;
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    for (int round = 0; round < 6; round++)
        OK(seqtune_tuner_decide(held.tuner, sizes_for(round), held.size_count, &decision, &error));
    for (int i = 0; i < 2; i++)
        seqtune_tuner_decide(held.tuner, bad[i], held.size_count, &decision, &error);
    CHECK(allocations == before);
    free_objects(&held);
}

static int run_badly(void *context, const float *features, size_t feature_count, float *outputs,
                     size_t output_count) {
    (void)context, (void)features, (void)feature_count, (void)outputs, (void)output_count;
    return 1;
}

static void count_release(void *releases) { ++*(int *)releases; }

static void release_evaluator_last(const objects *held) {
    int releases = 0;
    size_t length;
    const void *bytes = seqtune_model_bytes(held->model, &length);
    seqtune_evaluator evaluator = {sizeof evaluator, &releases, run_badly, count_release};
    seqtune_model *model;
    seqtune_tuner *tuner;
    CHECK(seqtune_model_load_memory(bytes, length / 2, &evaluator, &model, &error) ==
          SEQTUNE_BAD_MODEL);
    OK(seqtune_model_load_memory(bytes, length, &evaluator, &model, &error));
    OK(seqtune_model_bind(model, held->machine, NULL, &tuner, &error));
    seqtune_model_free(model);
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    OK(seqtune_tuner_decide(held->tuner, sizes_for(0), held->size_count, &decision, &error));
    bool needs_graph = decision.basis != SEQTUNE_ESTIMATED;
    OK(seqtune_tuner_decide(tuner, sizes_for(0), held->size_count, &decision, &error));
    CHECK(decision.basis == (needs_graph ? SEQTUNE_FALLBACK : SEQTUNE_ESTIMATED) && releases == 0);
    seqtune_tuner_free(tuner);
    CHECK(releases == 1);
}

/* After each object is freed, those that are left are used. */
static void free_in_order(const inputs *in, int order) {
    objects held;
    seqtune_search *search;
    uint64_t wanted = 0;
    OK(load_objects(in, &held));
    OK(seqtune_search_create(held.tuner, sizes_for(0), held.size_count, &search, &error));
    OK(use_tuner(&held, 1, &wanted));
    int left[] = {0, 1, 2, 3};
    for (int count = 4; count > 0; order /= count--) {
        switch (left[order % count]) {
        case 0: seqtune_machine_free(held.machine), held.machine = NULL; break;
        case 1: seqtune_model_free(held.model), held.model = NULL; break;
        case 2: seqtune_tuner_free(held.tuner), held.tuner = NULL; break;
        case 3: seqtune_search_free(search), search = NULL; break;
        }
        left[order % count] = left[count - 1];
        uint64_t digest = 0;
        if (held.tuner) CHECK(use_tuner(&held, 1, &digest) == SEQTUNE_OK && digest == wanted);
        if (search) OK(use_search(search, &digest));
    }
    free_objects(&held);
}

void case_any_order_of_freeing(const inputs *in) {
    objects held;
    OK(load_objects(in, &held));
    release_evaluator_last(&held);
    free_objects(&held);
    long live_before = live;
    for (int order = 0; order < 4 * 3 * 2; order++) free_in_order(in, order);
    CHECK(live == live_before);
}
