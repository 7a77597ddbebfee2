#include "graph_api.h"

#include <stdlib.h>
#include <string.h>

#include "graph/program.h"

const char *sq_graph_instruction_set(size_t index) {
    const sq_simd *simd = sq_simd_supported(index);
    return simd ? simd->name : NULL;
}

seqtune_status sq_graph_run_rows(const char *proto, size_t length, size_t instruction_set,
                                 size_t varying, const float *rows, size_t count, float *outputs,
                                 seqtune_error *error) {
    const sq_simd *simd = sq_simd_supported(instruction_set);
    if (!simd) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "this CPU has no such instruction set");
    size_t input_width, output_width;
    sq_graph *graph;
    SQ_TRY(sq_graph_widths((sq_span){proto, length}, &input_width, &output_width, error));
    SQ_TRY(sq_graph_plan_for(simd, (sq_span){proto, length}, varying, &graph, error));
    float *bound = aligned_alloc(64, (sq_graph_bound_size(graph) + 16) * sizeof *bound);
    for (size_t at = 0; bound && at < count; at++) {
        float answer[SQ_MAX_WIDTH];
        sq_graph_bind(graph, rows + at * input_width + varying, bound);
        sq_graph_run(graph, bound, rows + at * input_width, answer);
        memcpy(outputs + at * output_width, answer, output_width * sizeof *answer);
    }
    seqtune_status status = bound ? SEQTUNE_OK : sq_no_memory(error);
    free(bound);
    sq_graph_free(graph);
    return status;
}
