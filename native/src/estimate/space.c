#include "estimate/space.h"

void sq_space_scale(sq_space *space, const double *factors) {
    sq_constants *c = &space->constants;
    *c = sq_constants_times(factors);
    sq_speeds_init(&space->assumed, &space->described);
    sq_speeds_init(&space->speeds, &space->actual);
    const float by_kind[] = {c->cluster_bandwidth, c->memory_bandwidth, c->cache_bandwidth,
                             c->core_bandwidth,    c->device_bandwidth, c->multiprocessor_bandwidth,
                             c->core_bandwidth};
    for (int at = 0; at < space->actual.count; at++) space->speeds.flops[at] *= c->flops;
    for (int at = 0; at < space->actual.count - 1; at++) {
        space->speeds.bandwidth[at] *= by_kind[space->actual.at[at].kind];
        space->speeds.latency[at] *= c->latency;
    }
    space->cpu = sq_cpu_of(&space->actual, &space->speeds, c);
    if (sq_has_multiprocessors(space)) sq_gpu_init(&space->gpu, &space->actual, c);
}

seqtune_status sq_space_init(sq_space *space, const sq_kernel *kernel, const sq_levels *described,
                             const sq_levels *actual, const int64_t *variants,
                             const double *factors, const seqtune_bind_options *options,
                             seqtune_error *error) {
    space->described = *described, space->actual = *actual;
    space->unrolls = false;
    sq_space_scale(space, factors);
    for (int at = 0; at < kernel->variant_count; at++) {
        const sq_value_list *values = &kernel->variants[at].values;
        space->variants[at] = variants ? variants[at] : values->at[0];
        space->variant_choices[at] = 0;
        for (int choice = 0; choice < values->count; choice++)
            if (values->at[choice] == space->variants[at]) space->variant_choices[at] = choice;
    }
    sq_shapes_init(&space->shapes, kernel);
    return sq_rules_init(&space->rules, &space->shapes, &space->described, space->variants, options,
                         error);
}

static void model_array(const sq_problem *problem, int index, sq_array_model *model) {
    const sq_array *array = &problem->rules->kernel->arrays[index];
    int64_t blocks[SEQTUNE_MAX_LOOPS] = {1, 1, 1, 1, 1, 1, 1, 1}, least[SQ_MAX_RANK],
            most[SQ_MAX_RANK];
    model->rank = array->rank, model->loops = 0;
    model->read = array->read, model->written = array->written;
    sq_array_extents(problem, index, blocks, least);
    for (int axis = 0; axis < array->rank; axis++)
        model->axes[axis] = (sq_line){.offset = (float)sq_max(least[axis], 1)};
    for (int loop = 0; loop < problem->rules->loops; loop++) {
        int64_t far = blocks[loop] = sq_max(problem->whole[loop], 2);
        sq_array_extents(problem, index, blocks, most);
        blocks[loop] = 1;
        for (int axis = 0; axis < array->rank; axis++) {
            if (most[axis] <= least[axis]) continue;
            sq_line *line = &model->axes[axis];
            int term = line->slopes[0] > 0;
            line->offset += line->slopes[term]; /* a third loop replaces the second */
            line->loops[term] = loop;
            line->slopes[term] = (float)(most[axis] - least[axis]) / (float)(far - 1);
            line->offset -= line->slopes[term];
            model->loops |= 1u << loop;
        }
    }
    sq_array_extents(problem, index, problem->whole, most);
    model->row = (float)most[array->rank - 1];
}

/* Along the rows of the array of highest rank, and a written one where ranks tie. */
static int vector_loop(const sq_nest *one) {
    int loop = one->loops - 1, best = 0;
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count;
         array++) {
        const sq_line *last = &array->axes[array->rank - 1];
        int merit = last->slopes[0] > 0 ? 2 * array->rank + array->written : 0;
        if (merit > best) best = merit, loop = last->loops[0];
    }
    return loop;
}

/* A count too large for 64 bits is taken at smaller blocks. */
static float flops_per_point(const sq_problem *problem) {
    const sq_kernel *kernel = problem->rules->kernel;
    int64_t sizes[SEQTUNE_MAX_SIZES], flops = 1;
    memcpy(sizes, problem->sizes, (size_t)kernel->size_count * sizeof *sizes);
    for (int bits = 62; bits >= 0; bits -= 4) {
        double points = 1;
        for (int loop = 0; loop < kernel->loop_count; loop++)
            points *= (double)(sizes[kernel->loops[loop].size] =
                                   sq_min(problem->whole[loop], INT64_C(1) << bits));
        if (sq_expression_value(&kernel->flops, &(sq_scope){{sizes, problem->rules->variants}},
                                &flops))
            return (float)((double)sq_max(flops, 0) / points);
    }
    return 1;
}

static void model_nest(sq_nest *one) {
    const sq_kernel *kernel = one->problem.rules->kernel;
    one->loops = kernel->loop_count, one->dropped = one->reductions = 0, one->is_normal = false;
    for (int loop = 0; loop < one->loops; loop++) {
        one->order[loop] = loop, one->whole[loop] = one->problem.whole[loop];
        one->reductions |= (unsigned)kernel->loops[loop].reduction << loop;
    }
    one->array_count = kernel->array_count;
    for (int at = 0; at < one->array_count; at++) model_array(&one->problem, at, &one->arrays[at]);
    one->vector_loop = vector_loop(one);
}

bool sq_nest_init(sq_nest *one, const sq_space *space, const int64_t *sizes) {
    one->space = space;
    if (sq_problem_init(&one->problem, &space->rules, sizes, NULL) != SEQTUNE_OK) return false;
    model_nest(one);
    one->flops_per_point = flops_per_point(&one->problem);
    return true;
}

static bool moves(const sq_line *axis, int loop) {
    return (axis->slopes[0] > 0 && axis->loops[0] == loop) ||
           (axis->slopes[1] > 0 && axis->loops[1] == loop);
}

/* Loops are sorted by this: by role, then by the axis of the first output that they move, and else
 * by their size's name. Reductions keep the kernel's order. */
static int rank_of(const sq_nest *one, int loop) {
    const sq_kernel *kernel = one->problem.rules->kernel;
    int place = 0, names_before = 0;
    if (kernel->loops[loop].reduction) return (SQ_MAX_RANK + 1) * SEQTUNE_MAX_SIZES + loop;
    for (const sq_array_model *array = one->arrays + one->array_count; array-- > one->arrays;)
        for (int axis = 0; axis < array->rank && array->written; axis++)
            if (moves(&array->axes[axis], loop)) place = axis + 1;
    for (int at = 0; at < kernel->size_count; at++)
        names_before += strcmp(kernel->sizes[at], kernel->sizes[kernel->loops[loop].size]) < 0;
    return place * SEQTUNE_MAX_SIZES + names_before;
}

/* `places` has each of the kernel's loops' new index, or -1. */
static void renumber(sq_array_model *array, const int *places) {
    int rank = 0;
    array->loops = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        const sq_line old = array->axes[axis];
        sq_line line = {.offset = old.offset};
        int first = old.slopes[1] > 0 && places[old.loops[1]] < places[old.loops[0]], terms = 0;
        for (int turn = 0; turn < 2; turn++) {
            int term = turn ^ first, loop = places[old.loops[term]];
            if (old.slopes[term] == 0) continue;
            if (loop < 0) {
                line.offset += old.slopes[term];
                continue;
            }
            line.loops[terms] = loop, line.slopes[terms++] = old.slopes[term];
            array->loops |= 1u << loop;
        }
        if (terms || line.offset != 1 || (!rank && axis == array->rank - 1))
            array->axes[rank++] = line;
    }
    array->rank = rank;
}

void sq_nest_normalise(sq_nest *one, unsigned dropped) {
    const sq_kernel *kernel = one->problem.rules->kernel;
    int ranks[SEQTUNE_MAX_LOOPS], places[SEQTUNE_MAX_LOOPS], count = kernel->loop_count;
    if (one->is_normal) model_nest(one);
    for (int loop = 0; loop < count; loop++) ranks[loop] = rank_of(one, loop);
    one->is_normal = true, one->dropped = dropped, one->loops = 0, one->reductions = 0;
    for (int loop = 0; loop < count; loop++) {
        places[loop] = dropped >> loop & 1 ? -1 : 0;
        if (places[loop] < 0) continue;
        for (int other = 0; other < count; other++)
            places[loop] += !(dropped >> other & 1) && ranks[other] < ranks[loop];
        one->order[places[loop]] = loop, one->whole[places[loop]] = one->problem.whole[loop];
        one->reductions |= (unsigned)kernel->loops[loop].reduction << places[loop];
        one->loops++;
    }
    if (!one->loops)
        one->loops = 1, one->whole[0] = 1; /* one point, in a loop that moves nothing */
    float whole[SEQTUNE_MAX_LOOPS];
    for (int loop = 0; loop < one->loops; loop++) whole[loop] = (float)one->whole[loop];
    for (sq_array_model *array = one->arrays; array < one->arrays + one->array_count; array++) {
        int rank = array->rank;
        renumber(array, places);
        if (array->rank < rank) array->row = sq_line_at(&array->axes[array->rank - 1], whole);
    }
    one->vector_loop = vector_loop(one);
}
