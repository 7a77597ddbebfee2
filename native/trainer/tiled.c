#include <string.h>

#include "flat/tiled/tiled.h"
#include "tiled_api.h"

#define TILE (sizeof(sq_tile) / sizeof(float))

sq_tiled_widths sq_tiled_widths_of(const seqtune_tuner *tuner) {
    const sq_kernel *kernel = &tuner->model->kernel;
    return (sq_tiled_widths){.cases = sq_case_input_count(kernel),
                             .context = sq_context_input_count(kernel),
                             .configuration = sq_configuration_input_count(kernel),
                             .traits = SQ_TRAITS,
                             .vector = SQ_VECTOR,
                             .terms = SQ_TERMS,
                             .tile = TILE,
                             .most_probes = SQ_MAX_PROBES};
}

int sq_tiled_mentions(const seqtune_tuner *tuner, int tunable) {
    return tuner->model->kernel.tiling->mentions[tunable];
}

void sq_tiled_context(const seqtune_tuner *tuner, float *inputs) {
    sq_context_inputs(tuner, inputs);
}

void sq_tiled_cases(const seqtune_tuner *tuner, const int64_t *sizes, size_t rows, float *inputs,
                    float *extents) {
    const sq_kernel *kernel = &tuner->model->kernel;
    for (size_t row = 0; row < rows; row++)
        sq_case_inputs(tuner, sizes + row * (size_t)kernel->size_count,
                       inputs + row * sq_case_input_count(kernel),
                       extents + row * SEQTUNE_MAX_LOOPS);
}

void sq_tiled_configurations(const seqtune_tuner *tuner, const int64_t *sizes,
                             const int64_t *tunables, size_t rows, float *inputs, float *tiles) {
    const sq_kernel *kernel = &tuner->model->kernel;
    for (size_t row = 0, width = sq_configuration_input_count(kernel); row < rows; row++)
        sq_configuration_inputs(tuner, sizes, tunables + row * (size_t)kernel->tunable_count,
                                inputs + row * width, (sq_tile *)(tiles + row * TILE));
}

void sq_tiled_terms(const seqtune_tuner *tuner, const float *extents, size_t cases,
                    const float *tiles, size_t configurations, float *terms) {
    for (size_t start = 0; start < configurations; start += SQ_PACK) {
        size_t count = configurations - start < SQ_PACK ? configurations - start : SQ_PACK;
        sq_pack pack;
        sq_member member = {0};
        for (size_t at = 0; at < count; at++) {
            memcpy(&member.tile, tiles + (start + at) * TILE, sizeof member.tile);
            sq_pack_put(&pack, at, &member);
        }
        for (size_t row = 0; row < cases; row++) {
            float own[SQ_TERMS][SQ_PACK];
            sq_pack_terms(tuner->model->kernel.tiling, &pack, extents + row * SEQTUNE_MAX_LOOPS,
                          own);
            for (size_t term = 0; term < SQ_TERMS; term++)
                memcpy(terms + (term * cases + row) * configurations + start, own[term],
                       count * sizeof(float));
        }
    }
}
