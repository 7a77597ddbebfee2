#include "graph/program.h"

#include <stdalign.h>
#include <stdlib.h>

const sq_simd *sq_simd_supported(size_t index) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi");
    if (avx2 && __builtin_cpu_supports("avx512f") && !index--) return &sq_avx512;
    if (avx2 && !index--) return &sq_avx2;
#elif defined(__AARCH64EL__)
    if (!index--) return &sq_neon;
#endif
    return index ? NULL : &sq_portable;
}

void sq_blocks_free(sq_block *blocks) {
    while (blocks) {
        sq_block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

void sq_graph_free(sq_graph *graph) {
    if (graph) sq_blocks_free(graph->blocks);
}

size_t sq_graph_bound_size(const sq_graph *graph) { return graph->bound_size; }

static inline const float *address(float *const *banks, const sq_place *place) {
    return place->constant ? place->constant : banks[place->bank] + place->offset;
}

static inline void run_steps(const sq_step *step, size_t count, float *const *banks) {
    for (; count--; step++)
        step->routine(step, address(banks, &step->a), address(banks, &step->b),
                      banks[step->out.bank] + step->out.offset);
}

/* Both cast const away from banks that no step of theirs writes to. */

void sq_graph_bind(const sq_graph *graph, const float *fixed, float *bound) {
    float *banks[] = {[SQ_FIXED] = (float *)fixed, [SQ_BOUND] = bound};
    run_steps(graph->bind_steps, graph->bind_count, banks);
}

void sq_graph_run(const sq_graph *graph, const float *bound, const float *varying, float *outputs) {
    alignas(64) float stack[SQ_SCRATCH];
    float *banks[] = {NULL, (float *)bound, (float *)varying, stack, outputs};
    run_steps(graph->run_steps, graph->run_count, banks);
}
