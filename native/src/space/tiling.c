#include "space/tiling.h"

#include <inttypes.h>

#define LARGEST (INT64_C(1) << 40) /* of any value, so that none is an overflow in disguise */
#define HOPPER_SHARED_BYTES 200000 /* no earlier GPU has as many */

const seqtune_level *sq_multiprocessor(const sq_levels *machine) {
    for (int at = machine->count - 1; at >= 0; at--)
        if (machine->at[at].kind == SEQTUNE_MULTIPROCESSOR) return &machine->at[at];
    return NULL;
}

void sq_tiling_sizes(const sq_flat_tiling *tiling, const sq_scope *scope, int64_t *sizes) {
    for (int at = 0; at < tiling->tree.size_count; at++)
        if (!sq_expression_value(&tiling->sizes[at], scope, &sizes[at]) || sizes[at] < 1)
            sizes[at] = 1;
}

/* `value` stays as it is if the file does not give the expression. */
static bool within(const sq_expression *expression, const sq_scope *scope, int64_t least,
                   int64_t *value) {
    return !expression->count ||
           (sq_expression_value(expression, scope, value) && *value >= least && *value <= LARGEST);
}

__attribute__((cold)) static seqtune_status
out_of_range(const sq_expression *expression, const sq_scope *scope, seqtune_error *error) {
    int64_t value;
    sq_error_append(error, " = \"%.200s\" ", expression->text);
    if (!sq_expression_value(expression, scope, &value))
        sq_error_append(error, "overflows or divides by zero");
    else
        sq_error_append(error, "is %" PRId64 ", which is %s", value,
                        value > LARGEST ? "too large" : "not positive");
    return SEQTUNE_ILLEGAL;
}

static int64_t times(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) || product > LARGEST ? LARGEST : product;
}

/* One buffer of shared memory. A reduction that has no tile is streamed. */
static int64_t buffer_bytes(const sq_flat_tiling *tiling, const sq_tiled *tiled) {
    const sq_kernel *tree = &tiling->tree;
    int64_t extents[SEQTUNE_MAX_SIZES], elements = 0;
    for (int at = 0; at < tree->size_count; at++) extents[at] = tiled->sizes[at];
    for (int at = 0; at < tree->loop_count; at++) {
        bool streamed = tree->loops[at].reduction && !tiling->blocks[0][at].count;
        extents[tree->loops[at].size] = streamed ? 1 : tiled->blocks[0][at];
    }
    for (int at = 0; at < tree->array_count; at++)
        if (tiling->staged[at]) elements += sq_array_elements(tree, at, extents, LARGEST);
    return times(elements, tiled->element_bytes);
}

seqtune_status sq_tiling_evaluate(const sq_kernel *kernel, const sq_scope *scope, sq_tiled *out,
                                  seqtune_error *error) {
    static const int64_t absent[SQ_TILING_KEYS] = {
        [SQ_BUFFERS] = 1, [SQ_SPLITS] = 1, [SQ_UNROLLED] = SEQTUNE_UNKNOWN};
    const sq_flat_tiling *tiling = kernel->tiling;
    const sq_kernel *tree = &tiling->tree;
    sq_tiling_sizes(tiling, scope, out->sizes);
    out->depth = tiling->depth;
    for (int depth = 0; depth < tiling->depth; depth++)
        for (int loop = 0; loop < tree->loop_count; loop++) {
            int size = tree->loops[loop].size;
            out->blocks[depth][loop] = depth ? out->blocks[depth - 1][loop] : out->sizes[size];
            if (within(&tiling->blocks[depth][loop], scope, 1, &out->blocks[depth][loop])) continue;
            sq_error_write(error, "tile %d of tiling.blocks: %s", depth + 1, tree->sizes[size]);
            return out_of_range(&tiling->blocks[depth][loop], scope, error);
        }
    for (int key = 0; key < SQ_TILING_KEYS; key++) {
        out->keys[key] = absent[key];
        bool counts = key == SQ_THREADS || key == SQ_SPLITS;
        if (within(&tiling->keys[key], scope, counts, &out->keys[key])) continue;
        sq_error_write(error, "tiling.%s", sq_tiling_key_names[key]);
        return out_of_range(&tiling->keys[key], scope, error);
    }
    if (!out->keys[SQ_BUFFERS]) out->keys[SQ_BUFFERS] = 1; /* Triton's num_stages may be 0 */
    out->element_bytes = 4;
    if (!within(&kernel->element_bytes, scope, 1, &out->element_bytes)) {
        sq_error_write(error, "element_bytes");
        return out_of_range(&kernel->element_bytes, scope, error);
    }
    out->last_stage_bytes = 0;
    if (tiling->keys[SQ_SHARED_BYTES].count) return SEQTUNE_OK;
    int64_t buffer = buffer_bytes(tiling, out), stages = out->keys[SQ_BUFFERS];
    out->keys[SQ_SHARED_BYTES] = times(buffer, stages > 1 ? stages - 1 : 1);
    if (stages > 1) out->last_stage_bytes = buffer;
    return SEQTUNE_OK;
}

/* A pipeline's last stage is in registers, but from Hopper on, four warps' matrix units read a tile
 * of 64 rows straight from shared memory. Triton 3.9's output for sm_80 and sm_90 shows both. With
 * wider elements it depends on the layout, so those are left to the trainer to avoid. */
static bool holds_last_stage(const sq_tiled *tiled, const seqtune_level *unit) {
    return unit->bytes >= HOPPER_SHARED_BYTES && tiled->keys[SQ_MATRIX_UNITS] &&
           tiled->element_bytes <= 2 && tiled->keys[SQ_THREADS] >= 128 && tiled->blocks[0][0] >= 64;
}

seqtune_status sq_tiling_launches(const sq_tiled *tiled, const sq_levels *machine,
                                  seqtune_error *error) {
    const seqtune_level *unit = sq_multiprocessor(machine);
    if (!unit) return SEQTUNE_OK;
    int64_t shared = tiled->keys[SQ_SHARED_BYTES];
    if (holds_last_stage(tiled, unit)) shared += tiled->last_stage_bytes;
    if (unit->children > 0 && tiled->keys[SQ_THREADS] > unit->children)
        return sq_fail(error, SEQTUNE_ILLEGAL,
                       "tiling.threads is %" PRId64 ", and a work-group may have %" PRId64,
                       tiled->keys[SQ_THREADS], unit->children);
    if (unit->bytes > 0 && shared > unit->bytes)
        return sq_fail(error, SEQTUNE_ILLEGAL,
                       "the first of tiling.blocks needs %" PRId64
                       " bytes of shared memory, and a work-group may have %" PRId64,
                       shared, unit->bytes);
    return SEQTUNE_OK;
}

seqtune_status sq_configuration_check(const sq_kernel *kernel, const sq_scope *scope,
                                      const sq_levels *machine, seqtune_error *error) {
    static const int64_t any_sizes[SEQTUNE_MAX_SIZES];
    const sq_expression *broken = sq_broken_constraint(kernel, scope);
    if (broken) {
        if (!error) return SEQTUNE_ILLEGAL;
        sq_error_write(error, "the constraint \"%.200s\" ", broken->text);
        sq_expression_explain(broken, scope, error);
        return SEQTUNE_ILLEGAL;
    }
    if (!kernel->tiling || (kernel->tiling->reads_sizes && !scope->bank[SQ_SIZES]))
        return SEQTUNE_OK;
    sq_scope whole = *scope;
    if (!whole.bank[SQ_SIZES]) whole.bank[SQ_SIZES] = any_sizes;
    sq_tiled tiled;
    SQ_TRY(sq_tiling_evaluate(kernel, &whole, &tiled, error));
    return sq_tiling_launches(&tiled, machine, error);
}
