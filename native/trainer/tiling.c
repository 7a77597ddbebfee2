#include "space/tiling.h"

#include <string.h>

#include "estimate/tiling.h"
#include "tiling_api.h"

static void put(int64_t **to, const int64_t *from, int count) {
    memcpy(*to, from, (size_t)count * sizeof *from);
    *to += count;
}

seqtune_status sq_tilings_evaluate(const sq_kernel *kernel, const seqtune_machine *machine,
                                   const int64_t *variants, const int64_t *sizes,
                                   const int64_t *tunables, size_t rows, int64_t *tree_sizes,
                                   int64_t *blocks, int64_t *keys, uint8_t *launches,
                                   size_t *faulty, seqtune_error *error) {
    const sq_flat_tiling *tiling = kernel->tiling;
    int64_t references[SQ_MAX_REFERENCES];
    SQ_TRY(sq_references_resolve(kernel, sq_machine_levels(machine), references, error));
    bool unrolls = sq_tiling_unrolls(kernel, variants);
    for (size_t row = 0; row < rows; row++) {
        sq_scope scope = {{sizes + row * (size_t)kernel->size_count, variants,
                           tunables + row * (size_t)kernel->tunable_count, references}};
        sq_tiled tiled;
        seqtune_status status = sq_tiling_evaluate(kernel, &scope, &tiled, faulty ? error : NULL);
        if (status != SEQTUNE_OK && faulty) return *faulty = row, status;
        if (status != SEQTUNE_OK) memset(&tiled, 0, sizeof tiled);
        tiled.keys[SQ_UNROLLED] = sq_is_unrolled(&tiling->tree, &tiled, unrolls);
        launches[row] = status == SEQTUNE_OK &&
                        sq_tiling_launches(&tiled, sq_machine_levels(machine), NULL) == SEQTUNE_OK;
        if (sq_multiprocessor(sq_machine_levels(machine)))
            tiled.keys[SQ_SHARED_BYTES] =
                sq_tiling_shared_bytes(&tiled, sq_machine_levels(machine));
        put(&tree_sizes, tiled.sizes, tiling->tree.size_count);
        for (int at = 0; at < tiling->depth; at++)
            put(&blocks, tiled.blocks[at], tiling->tree.loop_count);
        put(&keys, tiled.keys, SQ_TILING_KEYS);
        put(&keys, &tiled.element_bytes, 1);
        *keys++ = tiled.transposed;
    }
    return SEQTUNE_OK;
}

seqtune_status sq_tiling_check(const sq_kernel *kernel, const seqtune_machine *machine,
                               const int64_t *variants, const int64_t *sizes,
                               const int64_t *tunables, seqtune_error *error) {
    int64_t references[SQ_MAX_REFERENCES];
    SQ_TRY(sq_references_resolve(kernel, sq_machine_levels(machine), references, error));
    sq_scope scope = {{sizes, variants, tunables, references}};
    return sq_configuration_check(kernel, &scope, sq_machine_levels(machine), error);
}
