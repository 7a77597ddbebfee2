#include "space/tiling.h"

#include <inttypes.h>
#include <math.h>

#define LARGEST (INT64_C(1) << 40) /* of any value, so that none is an overflow in disguise */
/* Times its registers. In triton_matmul_square, every tile with more sums for a thread failed. */
#define MOST_SPILLED 2
#define TILED_1_HOPPER_BYTES 200000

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

/* The first tile's output as a matrix: its last axis, and all the others. */
static void shape_output(const sq_flat_tiling *tiling, const int64_t *extents, sq_tiled *out) {
    const sq_array *array = &tiling->tree.arrays[tiling->output];
    int64_t variants[SQ_MAX_VARIANTS], extent;
    for (int at = 0; at < tiling->tree.variant_count; at++)
        variants[at] = tiling->tree.variants[at].values.at[0];
    for (int axis = 0; axis < array->rank; axis++)
        if (sq_expression_value(&array->shape[axis], &(sq_scope){{extents, variants}}, &extent) &&
            extent > 1)
            out->rows = times(out->rows, out->columns), out->columns = extent;
}

/* A reduction that has no tile is streamed. */
static void count_shared_bytes(const sq_flat_tiling *tiling, sq_tiled *out) {
    const sq_kernel *tree = &tiling->tree;
    int64_t extents[SEQTUNE_MAX_SIZES], elements[2] = {0, 0}, stages = out->keys[SQ_BUFFERS];
    for (int at = 0; at < tree->size_count; at++) extents[at] = out->sizes[at];
    for (int at = 0; at < tree->loop_count; at++) {
        bool streamed = tree->loops[at].reduction && !tiling->blocks[0][at].count;
        extents[tree->loops[at].size] = streamed ? 1 : out->blocks[0][at];
    }
    for (int at = 0; at < tree->array_count; at++)
        if (tiling->staged[at])
            elements[tiling->kept[at] && !tiling->is_tiled_1] +=
                sq_array_elements(tree, at, extents, LARGEST);
    out->buffer_bytes = times(elements[0], out->element_bytes);
    out->kept_bytes = times(elements[1], out->element_bytes);
    out->keys[SQ_SHARED_BYTES] =
        out->kept_bytes + times(out->buffer_bytes, stages > 1 ? stages - 1 : 1);
    if (out->keys[SQ_MATRIX_UNITS] && tree->array_count) shape_output(tiling, extents, out);
}

static bool stays(const sq_expression *expression, bool again) {
    return again && !(expression->uses >> SQ_TUNABLES & 1);
}

static seqtune_status evaluate(const sq_kernel *kernel, const sq_scope *scope, bool again,
                               sq_tiled *out, seqtune_error *error) {
    static const int64_t absent[SQ_TILING_KEYS] = {
        [SQ_BUFFERS] = 1, [SQ_SPLITS] = 1, [SQ_UNROLLED] = SEQTUNE_UNKNOWN};
    const sq_flat_tiling *tiling = kernel->tiling;
    const sq_kernel *tree = &tiling->tree;
    if (!again)
        sq_tiling_sizes(tiling, scope, out->sizes), out->element_bytes = 4, out->transposed = 0;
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
        if (stays(&tiling->keys[key], again)) continue;
        out->keys[key] = absent[key];
        bool counts = key == SQ_THREADS || key == SQ_SPLITS;
        if (within(&tiling->keys[key], scope, counts, &out->keys[key])) continue;
        sq_error_write(error, "tiling.%s", sq_tiling_key_names[key]);
        return out_of_range(&tiling->keys[key], scope, error);
    }
    if (!out->keys[SQ_BUFFERS]) out->keys[SQ_BUFFERS] = 1; /* Triton's num_stages may be 0 */
    if (!again && !within(&kernel->element_bytes, scope, 1, &out->element_bytes)) {
        sq_error_write(error, "element_bytes");
        return out_of_range(&kernel->element_bytes, scope, error);
    }
    for (int at = 0; at < tree->array_count; at++) {
        const sq_expression *condition = &tiling->transposed[at];
        if (!condition->count || stays(condition, again)) continue;
        out->transposed &= ~(1u << at);
        out->transposed |= (unsigned)sq_expression_holds(condition, scope) << at;
    }
    out->is_tiled_1 = tiling->is_tiled_1;
    out->states_shared_bytes = tiling->keys[SQ_SHARED_BYTES].count;
    out->buffer_bytes = out->kept_bytes = 0, out->rows = out->columns = 1;
    if (!out->states_shared_bytes) count_shared_bytes(tiling, out);
    return SEQTUNE_OK;
}

seqtune_status sq_tiling_evaluate(const sq_kernel *kernel, const sq_scope *scope, sq_tiled *out,
                                  seqtune_error *error) {
    return evaluate(kernel, scope, false, out, error);
}

seqtune_status sq_tiling_evaluate_again(const sq_kernel *kernel, const sq_scope *scope,
                                        sq_tiled *out) {
    return evaluate(kernel, scope, true, out, NULL);
}

/* The rule that "tiled-1" models were trained with. It is part of their answers. */
static int64_t tiled_1_shared_bytes(const sq_tiled *tiled, const seqtune_level *unit) {
    bool holds_last_stage = unit->bytes >= TILED_1_HOPPER_BYTES && tiled->keys[SQ_MATRIX_UNITS] &&
                            tiled->element_bytes <= 2 && tiled->keys[SQ_THREADS] >= 128 &&
                            tiled->blocks[0][0] >= 64 && tiled->keys[SQ_BUFFERS] > 1;
    return tiled->keys[SQ_SHARED_BYTES] + (holds_last_stage ? tiled->buffer_bytes : 0);
}

static int64_t threads_of(const sq_tiled *tiled) {
    return tiled->keys[SQ_THREADS] ? tiled->keys[SQ_THREADS] : SQ_USUAL_THREADS;
}

static bool is_wide(const sq_tiled *tiled, const sq_architecture *gpu) {
    bool is_exact = tiled->keys[SQ_MATRIX_UNITS] == SQ_EXACT_UNITS && tiled->element_bytes == 4;
    return !tiled->is_tiled_1 && tiled->keys[SQ_MATRIX_UNITS] &&
           sq_matrix_rate(gpu, (float)tiled->element_bytes, is_exact) > 0 &&
           sq_is_wide(gpu, (float)tiled->rows, (float)threads_of(tiled) / (float)gpu->lanes);
}

int64_t sq_tiling_shared_bytes(const sq_tiled *tiled, const sq_levels *machine) {
    if (tiled->is_tiled_1) return tiled_1_shared_bytes(tiled, sq_multiprocessor(machine));
    if (tiled->states_shared_bytes) return tiled->keys[SQ_SHARED_BYTES];
    const sq_architecture *gpu = sq_architecture_at(machine->gpu_row);
    float element = (float)tiled->element_bytes, rows = (float)tiled->rows;
    float held = sq_held_stages(gpu, (float)tiled->keys[SQ_BUFFERS], is_wide(tiled, gpu), element);
    if (tiled->keys[SQ_MATRIX_UNITS] && gpu->pipeline == SQ_NO_PIPELINE && element < 4) {
        /* The operands take turns there, as float32. */
        float larger = fmaxf(rows, (float)tiled->columns) / (rows + (float)tiled->columns);
        held = fmaxf(larger * 4 / element, 1);
    }
    return tiled->kept_bytes + (int64_t)fmin((double)tiled->buffer_bytes * held, LARGEST);
}

seqtune_status sq_tiling_launches(const sq_tiled *tiled, const sq_levels *machine,
                                  seqtune_error *error) {
    const seqtune_level *unit = sq_multiprocessor(machine);
    if (!unit) return SEQTUNE_OK;
    const sq_architecture *gpu = sq_architecture_at(machine->gpu_row);
    int64_t shared = sq_tiling_shared_bytes(tiled, machine),
            sums = times(tiled->rows, tiled->columns);
    if (unit->children > 0 && tiled->keys[SQ_THREADS] > unit->children)
        return sq_fail(error, SEQTUNE_ILLEGAL,
                       "tiling.threads is %" PRId64 ", and a work-group may have %" PRId64,
                       tiled->keys[SQ_THREADS], unit->children);
    if (unit->bytes > 0 && shared > unit->bytes)
        return sq_fail(error, SEQTUNE_ILLEGAL,
                       "the first of tiling.blocks needs %" PRId64
                       " bytes of shared memory, and a work-group may have %" PRId64,
                       shared, unit->bytes);
    int64_t threads = threads_of(tiled), most = MOST_SPILLED * gpu->thread_registers;
    if (!tiled->is_tiled_1 && sums > most * threads)
        return sq_fail(error, SEQTUNE_ILLEGAL,
                       "the first of tiling.blocks has %" PRId64
                       " sums for each thread, and more than %" PRId64 " do not compile",
                       sums / threads, most);
    if (gpu->wide_outputs && sums > gpu->wide_outputs && is_wide(tiled, gpu))
        return sq_fail(error, SEQTUNE_ILLEGAL,
                       "the first of tiling.blocks has %" PRId64
                       " sums, and tensor memory holds %d",
                       sums, gpu->wide_outputs);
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
