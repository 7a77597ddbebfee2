/* Model files. The checksum is sealed again after each mutation, so that a mutant gets as far as
 * bind and decide. Whatever a model that loads has decided must then pass its own check.
 * model_seeds.py writes the seeds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/program.h"
#include "seal.h"
#include "tuner/tuner.h"

enum { TOP = 3 };

/* Any graph, whatever the metadata says, on buffers of exactly the sizes that graph.h asks for. */
static void run_graph(sq_span file) {
    sq_container container;
    size_t inputs, outputs;
    sq_graph *graph;
    if (sq_container_open(file, "model", &container, NULL) ||
        sq_graph_widths(container.graph, &inputs, &outputs, NULL))
        return;
    const sq_simd *simd = sq_simd_supported(file.length % 3);
    size_t varying = file.length / 3 % (inputs + 1);
    if (sq_graph_plan_for(simd ? simd : &sq_portable, container.graph, varying, &graph, NULL))
        return;
    float *head = calloc(varying, sizeof *head), *tail = calloc(inputs - varying, sizeof *tail);
    float *bound = aligned_alloc(64, sq_graph_bound_size(graph) * sizeof *bound);
    float *answer = malloc(sq_padded(outputs) * sizeof *answer);
    sq_graph_bind(graph, tail, bound);
    free(tail);
    sq_graph_run(graph, bound, head, answer);
    free(answer);
    free(bound);
    free(head);
    sq_graph_free(graph);
}

static void require_legal(const seqtune_tuner *tuner, const int64_t *sizes, size_t count,
                          const seqtune_decision *decision) {
    seqtune_error error = SEQTUNE_ERROR_INIT;
    if (!seqtune_tuner_check(tuner, sizes, count, decision, &error)) return;
    fprintf(stderr, "%s\n", error.message);
    abort();
}

static void search(const seqtune_tuner *tuner, const int64_t *sizes, size_t count) {
    seqtune_search *state;
    seqtune_decision trial = SEQTUNE_DECISION_INIT;
    if (seqtune_search_create(tuner, sizes, count, &state, NULL)) return;
    for (int turn = 0; turn < 3 && !seqtune_search_ask(state, &trial, NULL); turn++) {
        require_legal(tuner, sizes, count, &trial);
        seqtune_search_tell(state, &trial, 1.0 / (1 + turn), NULL);
    }
    seqtune_search_free(state);
}

static void decide(const seqtune_tuner *tuner, int64_t size, size_t count) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    for (size_t at = 0; at < count; at++) sizes[at] = size + (int64_t)at;
    seqtune_decision decision = SEQTUNE_DECISION_INIT, best[TOP];
    if (seqtune_tuner_decide(tuner, sizes, count, &decision, NULL)) return;
    require_legal(tuner, sizes, count, &decision);
    size_t found;
    if (seqtune_tuner_top(tuner, sizes, count, best, TOP, sizeof *best, &found, NULL) ||
        !sq_decision_equal(best, &decision))
        abort();
    for (size_t at = 1; at < found; at++) require_legal(tuner, sizes, count, &best[at]);
    if (size != 500) return;
    seqtune_tuner_write_sequoia(tuner, sizes, count, &decision, NULL, 0, &found, NULL);
    search(tuner, sizes, count);
}

static void bind(const seqtune_model *model, const seqtune_level *levels, size_t depth) {
    static const int64_t sizes[] = {1, 500, INT64_C(1) << 40};
    seqtune_machine *machine;
    seqtune_tuner *tuner;
    if (seqtune_machine_create(NULL, levels, depth, sizeof *levels, &machine, NULL)) abort();
    if (!seqtune_model_bind(model, machine, NULL, &tuner, NULL)) {
        for (size_t at = 0; at < sizeof sizes / sizeof *sizes; at++)
            decide(tuner, sizes[at], seqtune_model_count(model, SEQTUNE_SIZES));
        seqtune_tuner_free(tuner);
    }
    seqtune_machine_free(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    static const seqtune_level cpu[] = {{SEQTUNE_MEMORY, 8, -1, -1, -1, -1, -1, -1, -1},
                                        SEQTUNE_LEVEL_INIT(SEQTUNE_CORE)};
    static const seqtune_level gpu[] = {
        {SEQTUNE_MEMORY, 2, 1 << 30, -1, -1, -1, 8e9, 1e-5, 2e12},
        {SEQTUNE_DEVICE, 14, 1 << 28, -1, 1 << 20, 256, 1e11, 1e-6, 1e12},
        {SEQTUNE_MULTIPROCESSOR, 1024, 49152, 32, -1, 16, 7e10, 3e-8, 7e10},
        {SEQTUNE_THREAD, -1, 252, -1, -1, 4, -1, -1, -1}};
    char *file = malloc(length);
    if (!file) return 0;
    memcpy(file, data, length);
    seal(file, length);
    run_graph((sq_span){file, length});
    seqtune_error error = SEQTUNE_ERROR_INIT;
    seqtune_model *model = NULL;
    if (seqtune_model_load_memory(file, length, NULL, &model, &error)) {
        if (!error.message[0]) abort();
    } else {
        bind(model, cpu, 2);
        bind(model, gpu, 4);
    }
    seqtune_model_free(model);
    free(file);
    return 0;
}
