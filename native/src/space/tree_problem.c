/* Sets up a kernel on a machine, and then with sizes: its capacities and footprints. */
#include <inttypes.h>

#include "space/tree_rules.h"

static const int64_t ones[SEQTUNE_MAX_LOOPS] = {1, 1, 1, 1, 1, 1, 1, 1};

#define USUAL_WARP 32 /* where a machine does not say */

static int warp_log2(const seqtune_level *level) {
    int64_t lanes = level->lanes > 0 ? level->lanes : USUAL_WARP;
    bool has_warps = level->kind == SEQTUNE_MULTIPROCESSOR && level[1].kind == SEQTUNE_THREAD;
    return has_warps && sq_is_power(lanes) && lanes <= level->children ? sq_floor_log2(lanes) : -1;
}

seqtune_status sq_rules_init(sq_rules *rules, const sq_shapes *shapes, const sq_levels *machine,
                             const int64_t *variants, const seqtune_bind_options *options,
                             seqtune_error *error) {
    const sq_kernel *kernel = shapes->kernel;
    rules->kernel = kernel, rules->shapes = shapes;
    rules->machine = machine, rules->variants = variants;
    rules->loops = kernel->loop_count, rules->steps = machine->count - 1;
    sq_scope scope = {.bank[SQ_VARIANTS] = variants};
    if (!sq_expression_value(&kernel->element_bytes, &scope, &rules->element_bytes) ||
        rules->element_bytes < 1)
        return sq_fail(error, SEQTUNE_BAD_MODEL, "element_bytes, \"%.100s\", is not positive",
                       kernel->element_bytes.text);
    bool on_gpu = false;
    for (int step = 0; step < rules->steps; step++) {
        const seqtune_level *level = &machine->at[step], *below = level + 1;
        on_gpu |= level->kind == SEQTUNE_DEVICE || level->kind == SEQTUNE_MULTIPROCESSOR;
        sq_step_rules *own = &rules->step[step];
        own->children = level->children;
        own->capacity = below->bytes < 0 ? SQ_HUGE_BYTES : sq_min(below->bytes, SQ_HUGE_BYTES);
        own->alignment = sq_max(below->alignment, 1);
        own->is_cache = below->kind == SEQTUNE_CACHE || below->kind == SEQTUNE_CORE ||
                        (below->kind == SEQTUNE_THREAD && !on_gpu);
        own->warp_log2 = warp_log2(level);
    }
    rules->waives_crowded_caches = true;
    size_t used = offsetof(sq_user_rules, at) + (size_t)kernel->rules.count * sizeof(sq_user_rule);
    memcpy(&rules->user, &kernel->rules, used);
    if (options) SQ_TRY(sq_user_rules_bind(&rules->user, kernel, options, error));
    return sq_rules_impose(rules, error);
}

void sq_array_extents(const sq_problem *problem, int array, const int64_t *blocks,
                      int64_t extents[SQ_MAX_RANK]) {
    const sq_kernel *kernel = problem->rules->kernel;
    int64_t sizes[SEQTUNE_MAX_SIZES];
    memcpy(sizes, problem->sizes, (size_t)kernel->size_count * sizeof *sizes);
    for (int loop = 0; loop < kernel->loop_count; loop++)
        sizes[kernel->loops[loop].size] = blocks[loop];
    sq_scope scope = {{sizes, problem->rules->variants}};
    for (int axis = 0; axis < kernel->arrays[array].rank; axis++) {
        bool valued =
            sq_expression_value(&kernel->arrays[array].shape[axis], &scope, &extents[axis]);
        extents[axis] = valued ? sq_max(extents[axis], 0) : SQ_HUGE_BYTES;
    }
}

static inline int64_t aligned(int64_t bytes, int64_t alignment) {
    if (alignment & (alignment - 1)) return bytes + (alignment - bytes % alignment) % alignment;
    return (bytes + alignment - 1) & -alignment;
}

__attribute__((noinline)) static int64_t any_footprint(const sq_problem *problem, int64_t alignment,
                                                       const int64_t *blocks) {
    const sq_kernel *kernel = problem->rules->kernel;
    int64_t total = 0;
    for (int array = 0; array < kernel->array_count; array++) {
        int64_t extents[SQ_MAX_RANK], bytes = problem->rules->element_bytes;
        sq_array_extents(problem, array, blocks, extents);
        for (int axis = 0; axis < kernel->arrays[array].rank; axis++)
            bytes = sq_capped_product(bytes, extents[axis]);
        bytes = sq_min(aligned(bytes, sq_min(alignment, SQ_HUGE_BYTES)), SQ_HUGE_BYTES);
        total = sq_min(total + bytes, SQ_HUGE_BYTES);
    }
    return total;
}

/* Simple shapes only grow, and sq_problem_init has seen that the largest do not overflow. */
int64_t sq_footprint(const sq_problem *problem, int step, const int64_t *blocks) {
    const sq_rules *rules = problem->rules;
    int64_t alignment = rules->step[step].alignment, total = 0;
    if (rules->shapes->is_plain && sq_is_power(alignment)) {
        for (int array = 0; array < rules->kernel->array_count; array++) {
            int columns = rules->shapes->plain[array].columns;
            int64_t bytes = rules->element_bytes * blocks[rules->shapes->plain[array].rows];
            total += (bytes * (columns < 0 ? 1 : blocks[columns]) + alignment - 1) & -alignment;
        }
        return total;
    }
    if (!rules->shapes->simple) return any_footprint(problem, alignment, blocks);
    const sq_axis *axes = rules->shapes->axes;
    for (int array = 0, at = 0; array < rules->kernel->array_count; array++) {
        int64_t bytes = rules->element_bytes;
        for (int end = at + rules->kernel->arrays[array].rank; at < end; at++)
            bytes *= axes[at].scale * blocks[axes[at].loop] + problem->offsets[at];
        total += aligned(bytes, alignment);
    }
    return total;
}

/* Fills in `offsets`. Returns the bytes of the arrays at the largest blocks, or SQ_HUGE_BYTES. */
static int64_t largest_bytes(sq_problem *problem) {
    const sq_rules *rules = problem->rules;
    int64_t largest[SEQTUNE_MAX_LOOPS];
    for (int loop = 0; loop < rules->loops; loop++) {
        largest[loop] = problem->whole[loop];
        for (int step = 0; step < rules->steps && rules->user.count; step++)
            largest[loop] = sq_largest_block(problem, step, loop, largest[loop]);
    }
    if (!rules->shapes->simple) return any_footprint(problem, 1, largest);
    const sq_axis *axis = rules->shapes->axes;
    int64_t total = 0, *offset = problem->offsets;
    for (int array = 0; array < rules->kernel->array_count; array++) {
        int64_t bytes = rules->element_bytes;
        for (int left = rules->kernel->arrays[array].rank; left--; axis++, offset++) {
            int64_t other = sq_capped_product(axis->other_scale, problem->sizes[axis->other]);
            int64_t own = sq_capped_product(axis->scale, largest[axis->loop]);
            if (other + own >= SQ_HUGE_BYTES) return SQ_HUGE_BYTES;
            *offset = axis->offset + other;
            bytes = sq_capped_product(bytes, own + *offset);
        }
        total = sq_min(total + bytes, SQ_HUGE_BYTES);
    }
    return total;
}

static seqtune_status overflow(const sq_problem *problem, seqtune_error *error) {
    const sq_kernel *kernel = problem->rules->kernel;
    sq_error_write(error, "the sizes overflow: the arrays would take 2^62 bytes or more at");
    for (int at = 0; at < kernel->size_count; at++)
        sq_error_append(error, " %s=%" PRId64, kernel->sizes[at], problem->sizes[at]);
    return SEQTUNE_BAD_SIZE;
}

/* `single` is the footprint of a block of ones. */
static bool constrains(const sq_problem *problem, const sq_step_rules *own, int64_t single) {
    const sq_rules *rules = problem->rules;
    if (own->untiled) return false;
    if (!own->is_cache || single <= own->capacity / 2) return true;
    if (single > own->capacity) return false;
    int64_t elements = rules->kernel->array_count * rules->element_bytes;
    return !rules->waives_crowded_caches ||
           any_footprint(problem, 1, ones) - elements <= own->capacity / 2;
}

static seqtune_status nothing_fits(const sq_problem *problem, int step, int64_t single,
                                   seqtune_error *error) {
    const sq_rules *rules = problem->rules;
    sq_error_write(error,
                   "nothing fits the capacity of level %d (%s): the smallest block needs "
                   "%" PRId64 " bytes, and the limit is %" PRId64,
                   rules->steps - step - 1, sq_holder(rules, step), problem->smallest[step],
                   problem->capacity[step]);
    if (problem->smallest[step] == single) return SEQTUNE_NOTHING_FITS;
    unsigned enlarged = 0;
    for (int loop = 0; loop < rules->loops; loop++) {
        sq_error_append(error, "%s%" PRId64, loop ? " x " : ". It is ", problem->least[step][loop]);
        enlarged |= (unsigned)(problem->least[step][loop] > 1) << loop;
    }
    sq_error_append(error, ", by the rules ");
    sq_rules_describe(rules, step, enlarged, error);
    return SEQTUNE_NOTHING_FITS;
}

seqtune_status sq_problem_init(sq_problem *problem, const sq_rules *rules, const int64_t *sizes,
                               seqtune_error *error) {
    problem->rules = rules, problem->sizes = sizes;
    for (int loop = 0; loop < rules->loops; loop++)
        problem->whole[loop] = sizes[rules->kernel->loops[loop].size];
    SQ_TRY(sq_problem_find_least(problem, error));
    int64_t room = SQ_HUGE_BYTES - largest_bytes(problem), single = 0;
    for (int step = 0; step < rules->steps; step++) {
        const sq_step_rules *own = &rules->step[step];
        if (own->alignment > room / SQ_MAX_ARRAYS) return overflow(problem, error);
        if (!step || own->alignment != own[-1].alignment)
            single = sq_footprint(problem, step, ones);
        bool is_enlarged =
            own->ruled && memcmp(problem->least[step], ones, (size_t)rules->loops * sizeof *ones);
        problem->smallest[step] =
            is_enlarged ? sq_footprint(problem, step, problem->least[step]) : single;
        problem->capacity[step] = constrains(problem, own, single) ? own->capacity : SQ_HUGE_BYTES;
        if (problem->smallest[step] > problem->capacity[step])
            return nothing_fits(problem, step, single, error);
    }
    return SEQTUNE_OK;
}

void sq_decision_start(const sq_problem *problem, seqtune_basis basis, seqtune_decision *decision) {
    decision->basis = basis;
    decision->tunable_count = problem->rules->loops;
    decision->step_count = problem->rules->steps;
}
