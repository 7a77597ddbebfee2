#include "space.h"

#include <stdlib.h>

#include "tree_tiles_api.h"

const char *sq_constant_name(size_t index) {
#define NAME(name, value) #name,
    static const char *const names[] = {SQ_CONSTANTS(NAME)};
    return index < sizeof names / sizeof *names ? names[index] : NULL;
}

double sq_constant_value(size_t index) {
#define VALUE(name, value) value,
    static const double values[] = {SQ_CONSTANTS(VALUE)};
    return values[index];
}

size_t sq_first_gpu_constant(void) {
#define ONE(name, value) +1
    return SQ_CPU_CONSTANTS(ONE);
}

seqtune_status sq_space_create(const sq_kernel *kernel, const seqtune_machine *described,
                               const seqtune_machine *actual, const int64_t *variants,
                               const double *factors, const seqtune_bind_options *options,
                               sq_space **out, seqtune_error *error) {
    if (sq_machine_levels(described)->count != sq_machine_levels(actual)->count)
        return sq_fail(error, SEQTUNE_BAD_MACHINE, "the two machines differ in their levels");
    sq_space *space = calloc(1, sizeof *space);
    if (!space) return sq_no_memory(error);
    seqtune_status status =
        sq_space_init(space, kernel, sq_machine_levels(described), sq_machine_levels(actual),
                      variants, factors, options, error);
    if (status == SEQTUNE_OK)
        *out = space;
    else
        free(space);
    return status;
}

void sq_space_destroy(sq_space *space) { free(space); }

bool sq_nest_at(sq_nest *one, const sq_cases *cases, size_t index) {
    const sq_space *space = cases->spaces[index];
    return sq_nest_init(one, space, cases->sizes + index * (size_t)space->rules.kernel->size_count);
}

void sq_mapping_read(const sq_problem *problem, const int64_t *mapping,
                     seqtune_decision *decision) {
    int loops = problem->rules->loops;
    sq_decision_start(problem, SEQTUNE_FALLBACK, decision);
    for (int step = 0; step < decision->step_count; step++, mapping += 2 * loops + 1) {
        seqtune_step *own = &decision->steps[step];
        memcpy(own->tunables, mapping, (size_t)loops * sizeof *mapping);
        memcpy(own->ways, mapping + loops, (size_t)loops * sizeof *mapping);
        own->pipeline = (int32_t)sq_max(sq_min(mapping[2 * loops], INT32_MAX), 0);
    }
}

void sq_mapping_write(const seqtune_decision *decision, int64_t *mapping) {
    int loops = decision->tunable_count;
    for (int step = 0; step < decision->step_count; step++, mapping += 2 * loops + 1) {
        const seqtune_step *own = &decision->steps[step];
        memcpy(mapping, own->tunables, (size_t)loops * sizeof *mapping);
        memcpy(mapping + loops, own->ways, (size_t)loops * sizeof *mapping);
        mapping[2 * loops] = own->pipeline;
    }
}

seqtune_status sq_space_check(const sq_space *space, const int64_t *sizes, const int64_t *mapping,
                              seqtune_error *error) {
    sq_problem problem;
    seqtune_decision decision;
    SQ_TRY(sq_problem_init(&problem, &space->rules, sizes, error));
    if (!mapping) return SEQTUNE_OK;
    sq_mapping_read(&problem, mapping, &decision);
    return sq_tree_check(&problem, &decision, error);
}

void sq_space_decision(const sq_space *space, const int64_t *sizes, const int64_t *mapping,
                       seqtune_decision *decision) {
    sq_problem problem;
    if (sq_problem_init(&problem, &space->rules, sizes, NULL) != SEQTUNE_OK) return;
    sq_mapping_read(&problem, mapping, decision);
    for (int step = 0; step < decision->step_count; step++) sq_step_snap(&problem, step, decision);
}

void sq_space_bytes(const sq_space *space, const int64_t *sizes, int step, const int64_t *blocks,
                    int64_t *bytes) {
    sq_problem problem;
    if (sq_problem_init(&problem, &space->rules, sizes, NULL) != SEQTUNE_OK) return;
    bytes[0] = sq_footprint(&problem, step, blocks), bytes[1] = problem.capacity[step];
}

size_t sq_space_moves(const sq_space *space) {
    return (size_t)(space->rules.steps * SQ_STEP_MOVES(space->rules.loops));
}

size_t sq_space_neighbours(const sq_space *space, const int64_t *sizes, const int64_t *mapping,
                           size_t width, int64_t *neighbours) {
    sq_problem problem;
    seqtune_decision from, to;
    if (sq_problem_init(&problem, &space->rules, sizes, NULL) != SEQTUNE_OK) return 0;
    sq_space_decision(space, sizes, mapping, &from);
    size_t count = 0;
    for (size_t move = 0; move < sq_space_moves(space); move++)
        if (sq_move(NULL, &problem, &from, (int)move, &to))
            sq_mapping_write(&to, neighbours + width * count++);
    return count;
}

size_t sq_space_facts(const sq_space *space, float *facts) {
    sq_tree_facts(&space->described, facts);
    return SQ_TREE_FACTS;
}
