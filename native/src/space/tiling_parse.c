#include "space/tiling_parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "space/names.h"

const char *const sq_tiling_key_names[SQ_TILING_KEYS] = {
    "threads", "buffers", "matrix_units", "interleaved", "splits", "unrolled", "shared_bytes"};

static seqtune_status find_size(const sq_kernel *tree, sq_span name, const char *place, int *size,
                                seqtune_error *error) {
    *size = sq_span_among(name, tree->sizes, tree->size_count);
    if (*size < tree->size_count) return SEQTUNE_OK;
    sq_error_write(error, "%s: %s has no size \"%.*s\"; it has", place, tree->name, SQ_SPAN(name));
    for (int at = 0; at < tree->size_count; at++)
        sq_error_append(error, "%s %s", at ? "," : "", tree->sizes[at]);
    return SEQTUNE_UNKNOWN_NAME;
}

static seqtune_status read_block(sq_kernel *kernel, sq_span fields, seqtune_error *error) {
    sq_flat_tiling *tiling = kernel->tiling;
    const sq_kernel *tree = &tiling->tree;
    int64_t depth;
    if (!sq_span_integer(sq_span_take(&fields, '\t'), &depth) || depth < 0 ||
        depth >= SQ_TILING_DEPTH)
        return sq_fail(error, SEQTUNE_PAST_LIMIT, "tiling.blocks may have at most %d tiles",
                       SQ_TILING_DEPTH);
    if (depth >= tiling->depth) tiling->depth = (int)depth + 1;
    char place[200];
    int size, loop = 0, used = snprintf(place, 40, "tile %d of tiling.blocks", (int)depth + 1);
    SQ_TRY(find_size(tree, sq_span_take(&fields, '\t'), place, &size, error));
    while (loop < tree->loop_count && tree->loops[loop].size != size) loop++;
    if (loop == tree->loop_count)
        return sq_fail(error, SEQTUNE_UNKNOWN_NAME,
                       "%s: %s has no loop over %s, so it cannot be tiled", place, tree->name,
                       tree->sizes[size]);
    snprintf(place + used, sizeof place - 40, ": %s =", tree->sizes[size]);
    return sq_kernel_expression(kernel, place, fields.data, ~0u, &tiling->blocks[depth][loop],
                                error);
}

static seqtune_status read_transposed(sq_kernel *kernel, sq_span name, const char *text,
                                      seqtune_error *error) {
    const sq_kernel *tree = &kernel->tiling->tree;
    char place[120];
    snprintf(place, sizeof place, "tiling.transposed.%.*s =", SQ_SPAN(name));
    for (int at = 0; at < tree->array_count; at++)
        if (sq_span_is(name, tree->arrays[at].name))
            return sq_kernel_expression(kernel, place, text, 1u << SQ_VARIANTS | 1u << SQ_TUNABLES,
                                        &kernel->tiling->transposed[at], error);
    sq_error_write(error, "tiling.transposed: %s has no array \"%.*s\"; it has", tree->name,
                   SQ_SPAN(name));
    for (int at = 0; at < tree->array_count; at++)
        sq_error_append(error, "%s %s", at ? "," : "", tree->arrays[at].name);
    return SEQTUNE_UNKNOWN_NAME;
}

seqtune_status sq_tiling_read_line(sq_kernel *kernel, const char *key, const char *text,
                                   seqtune_error *error) {
    sq_flat_tiling *tiling = kernel->tiling;
    sq_span fields = sq_span_of(text);
    if (!strcmp(key, "tiling.block")) return read_block(kernel, fields, error);
    sq_span name = sq_span_take(&fields, '\t');
    char place[120];
    int at;
    if (!strcmp(key, "tiling.size")) {
        SQ_TRY(find_size(&tiling->tree, name, "tiling.sizes", &at, error));
        snprintf(place, sizeof place, "tiling.sizes.%.*s =", SQ_SPAN(name));
        return sq_kernel_expression(kernel, place, fields.data, 1u << SQ_SIZES | 1u << SQ_VARIANTS,
                                    &tiling->sizes[at], error);
    }
    if (!strcmp(key, "tiling.transposed")) return read_transposed(kernel, name, fields.data, error);
    if (sq_span_is(name, "runs_on")) return SEQTUNE_OK; /* it guides only the trainer */
    if ((at = sq_span_among(name, sq_tiling_key_names, SQ_TILING_KEYS)) == SQ_TILING_KEYS)
        return sq_fail(error, SEQTUNE_BAD_MODEL, "a tiling has no key \"%.*s\"", SQ_SPAN(name));
    snprintf(place, sizeof place, "tiling.%s =", sq_tiling_key_names[at]);
    return sq_kernel_expression(kernel, place, fields.data, ~0u, &tiling->keys[at], error);
}

/* A work-group keeps an input in shared memory if its threads share the elements: the array grows
 * with the tile, but more slowly than the work. A filter does not grow, and SAXPY's x is not
 * shared.
 */
static bool is_staged(const sq_kernel *tree, int array) {
    int64_t small[SEQTUNE_MAX_SIZES], large[SEQTUNE_MAX_SIZES], growth = 1, most = INT64_MAX >> 9;
    for (int at = 0; at < tree->size_count; at++) small[at] = large[at] = 8;
    for (int at = 0; at < tree->loop_count; at++) large[tree->loops[at].size] *= 2, growth *= 2;
    int64_t before = sq_array_elements(tree, array, small, most);
    int64_t after = sq_array_elements(tree, array, large, most);
    return !tree->arrays[array].written && before < after && after < growth * before;
}

/* Whether the kernel has a reduction, and none changes this array's tile. */
static bool is_kept(const sq_kernel *tree, int array) {
    int64_t small[SEQTUNE_MAX_SIZES], large[SEQTUNE_MAX_SIZES], most = INT64_MAX >> 9;
    bool reduces = false;
    for (int at = 0; at < tree->size_count; at++) small[at] = large[at] = 8;
    for (int at = 0; at < tree->loop_count; at++)
        if (tree->loops[at].reduction) large[tree->loops[at].size] *= 2, reduces = true;
    return reduces && sq_array_elements(tree, array, small, most) ==
                          sq_array_elements(tree, array, large, most);
}

static void note_uses(sq_kernel *kernel, const sq_expression *expression) {
    kernel->tiling->reads_sizes |= expression->uses >> SQ_SIZES & 1;
    for (int at = 0; at < expression->count; at++)
        if (expression->operations[at].bank == SQ_TUNABLES)
            kernel->tiling->mentions[expression->operations[at].operand] = true;
}

seqtune_status sq_tiling_finish(sq_kernel *kernel, seqtune_error *error) {
    sq_flat_tiling *tiling = kernel->tiling;
    const sq_kernel *tree = &tiling->tree;
    if (!tiling->depth) return sq_fail(error, SEQTUNE_BAD_MODEL, "tiling.blocks needs a tile");
    bool tiled[SEQTUNE_MAX_SIZES] = {0};
    for (int loop = 0; loop < tree->loop_count; loop++) {
        tiled[tree->loops[loop].size] = tiling->blocks[0][loop].count;
        for (int depth = 0; depth < tiling->depth; depth++)
            note_uses(kernel, &tiling->blocks[depth][loop]);
    }
    for (int key = 0; key < SQ_TILING_KEYS; key++) note_uses(kernel, &tiling->keys[key]);
    for (int at = 0; at < tree->size_count; at++) {
        if (!tiling->sizes[at].count)
            return sq_fail(error, SEQTUNE_UNKNOWN_NAME,
                           "tiling.sizes needs %s, a size of %s: %s has no size of that name",
                           tree->sizes[at], tree->name, kernel->name);
        if (!tiled[at]) note_uses(kernel, &tiling->sizes[at]);
    }
    for (int at = tree->array_count - 1; at >= 0; at--) {
        tiling->staged[at] = is_staged(tree, at), tiling->kept[at] = is_kept(tree, at);
        if (tree->arrays[at].written) tiling->output = at;
        note_uses(kernel, &tiling->transposed[at]);
    }
    return SEQTUNE_OK;
}

void sq_tiling_free_expressions(sq_flat_tiling *tiling) {
    for (int at = 0; at < SEQTUNE_MAX_SIZES; at++) free(tiling->sizes[at].operations);
    for (int at = 0; at < SQ_MAX_ARRAYS; at++) free(tiling->transposed[at].operations);
    for (int at = 0; at < SQ_TILING_KEYS; at++) free(tiling->keys[at].operations);
    for (int depth = 0; depth < SQ_TILING_DEPTH; depth++)
        for (int loop = 0; loop < SEQTUNE_MAX_LOOPS; loop++)
            free(tiling->blocks[depth][loop].operations);
}
