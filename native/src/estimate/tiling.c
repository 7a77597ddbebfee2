#include "estimate/tiling.h"

#include "estimate/gpu.h"

/* No register tile is longer than this along more than one loop, or has this many sums. */
#define MOST_UNROLLED 16
#define MOST_SUMS 1024

/* It is judged at the largest values, at sizes of 1024, and with 8 for each field of the machine.
 */
bool sq_tiling_unrolls(const sq_kernel *flat, const int64_t *variants) {
    int64_t sizes[SEQTUNE_MAX_SIZES], tunables[SEQTUNE_MAX_TUNABLES], fields[SQ_MAX_REFERENCES];
    if (flat->tiling->depth == 1) return false;
    for (int at = 0; at < flat->size_count; at++) sizes[at] = 1024;
    for (int at = 0; at < flat->reference_count; at++) fields[at] = 8;
    for (int at = 0; at < flat->tunable_count; at++) {
        const sq_value_list *list = &flat->values[at];
        tunables[at] = list->count         ? list->at[0]
                       : flat->has_default ? flat->default_tunables[at]
                                           : 1;
        for (int index = 0; index < list->count && !flat->labelled[at]; index++)
            tunables[at] = sq_max(tunables[at], list->at[index]);
    }
    sq_tiled tiled;
    if (sq_tiling_evaluate(flat, &(sq_scope){{sizes, variants, tunables, fields}}, &tiled, NULL))
        return true;
    int64_t long_sides = 0, sums = 1;
    for (int loop = 0; loop < flat->tiling->tree.loop_count; loop++) {
        bool is_cut = false;
        for (int tile = 0; tile < tiled.depth; tile++)
            is_cut |= flat->tiling->blocks[tile][loop].count;
        if (!is_cut || flat->tiling->tree.loops[loop].reduction) continue;
        long_sides += tiled.blocks[tiled.depth - 1][loop] > MOST_UNROLLED;
        sums = sq_capped_product(sums, tiled.blocks[tiled.depth - 1][loop]);
    }
    return long_sides <= 1 && sums < MOST_SUMS;
}

bool sq_is_unrolled(const sq_kernel *tree, const sq_tiled *tiled, bool unrolls) {
    if (tiled->keys[SQ_UNROLLED] != SEQTUNE_UNKNOWN) return tiled->keys[SQ_UNROLLED] > 0;
    int64_t sums = 1;
    for (int loop = 0; unrolls && loop < tree->loop_count; loop++)
        if (!tree->loops[loop].reduction)
            sums = sq_capped_product(sums, tiled->blocks[tiled->depth - 1][loop]);
    return unrolls && sums < MOST_SUMS;
}

void sq_space_ignore_capacities(sq_space *space) {
    for (int step = 0; step < space->rules.steps; step++)
        space->rules.step[step].capacity = SQ_HUGE_BYTES;
}

seqtune_status sq_tiling_space_init(sq_space *space, const sq_kernel *flat,
                                    const sq_levels *machine, const int64_t *variants,
                                    seqtune_error *error) {
    SQ_TRY(sq_space_init(space, &flat->tiling->tree, machine, machine, NULL, NULL, NULL, error));
    sq_space_ignore_capacities(space);
    int64_t bytes = 4;
    if (flat->element_bytes.count)
        sq_expression_value(&flat->element_bytes, &(sq_scope){.bank[SQ_VARIANTS] = variants},
                            &bytes);
    space->rules.element_bytes = sq_max(bytes, 1);
    space->unrolls = sq_tiling_unrolls(flat, variants);
    return SEQTUNE_OK;
}

bool sq_tiling_nest_init(sq_nest *one, const sq_space *space, const int64_t *sizes) {
    for (int at = 0; at < space->rules.kernel->size_count; at++)
        if (sizes[at] < 1) return false;
    return sq_nest_init(one, space, sizes);
}

/* A bit for each of the kernel's loops that has extent 1, as all its tiles do. */
static unsigned single_loops(const sq_nest *one, const sq_tiled *tiled) {
    unsigned single = 0;
    for (int loop = 0; loop < one->problem.rules->loops; loop++) {
        int64_t most = one->problem.whole[loop];
        for (int tile = 0; tile < tiled->depth; tile++)
            most = sq_max(most, tiled->blocks[tile][loop]);
        single |= (unsigned)(most == 1) << loop;
    }
    return single;
}

sq_estimate sq_tiled_estimate(sq_nest *one, const sq_tiled *tiled) {
    unsigned single = single_loops(one, tiled);
    if (!one->is_normal || single != one->dropped) sq_nest_normalise(one, single);
    sq_tiling tiling;
    tiling.count = tiled->depth;
    for (int tile = 0; tile < tiling.count; tile++)
        for (int loop = 0; loop < one->loops; loop++)
            tiling.blocks[tile][loop] = sq_max(tiled->blocks[tile][one->order[loop]], 1);
    tiling.threads = sq_max(tiled->keys[SQ_THREADS], 0);
    tiling.buffers = sq_max(tiled->keys[SQ_BUFFERS], 1);
    tiling.splits = sq_max(tiled->keys[SQ_SPLITS], 1);
    tiling.matrix_units = tiled->keys[SQ_MATRIX_UNITS] != 0;
    tiling.is_exact = tiled->keys[SQ_MATRIX_UNITS] == SQ_EXACT_UNITS && tiled->element_bytes == 4;
    tiling.shared_bytes = tiled->states_shared_bytes ? tiled->keys[SQ_SHARED_BYTES] : -1;
    tiling.transposed = tiled->transposed;
    tiling.interleaved = tiled->keys[SQ_INTERLEAVED] != 0;
    tiling.unrolled = sq_is_unrolled(one->space->rules.kernel, tiled, one->space->unrolls);
    sq_estimate estimate =
        (sq_has_multiprocessors(one->space) ? sq_gpu_tiling : sq_cpu_tiling)(one, &tiling);
    estimate.seconds = sq_least(estimate.seconds, SQ_NEVER);
    return estimate;
}
