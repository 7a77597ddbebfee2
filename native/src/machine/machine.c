#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"

#define MAX_CHILDREN (INT64_C(1) << 24)
#define MAX_LEAVES (INT64_C(1) << 53)
#define MAX_LANES (INT64_C(1) << 16)
#define MAX_ALIGNMENT (INT64_C(1) << 30)
#define MAX_REGISTERS (INT64_C(1) << 30)

/* sizeof(seqtune_level) in release 1.0.0, which programs built against it pass as their stride. */
#define FIRST_LEVEL_SIZE offsetof(seqtune_level, registers)

const char *seqtune_kind_name(seqtune_kind kind) {
    static const char names[][16] = {"cluster", "memory",         "cache", "core",
                                     "device",  "multiprocessor", "thread"};
    return (size_t)kind < sizeof names / sizeof *names ? names[kind] : NULL;
}

static seqtune_status check_count(const char *field, int64_t value, int64_t most,
                                  seqtune_error *error) {
    if (value <= 0 && value != SEQTUNE_UNKNOWN)
        return sq_fail(error, SEQTUNE_BAD_MACHINE, "%s is %" PRId64 "; it must be positive", field,
                       value);
    if (value > most)
        return sq_fail(error, SEQTUNE_PAST_LIMIT, "%s is %" PRId64 "; the limit is %" PRId64, field,
                       value, most);
    return SEQTUNE_OK;
}

static seqtune_status check_speed(const char *field, double value, seqtune_error *error) {
    if (value == SEQTUNE_UNKNOWN || (value > 0 && value <= DBL_MAX)) return SEQTUNE_OK;
    return sq_fail(error, SEQTUNE_BAD_MACHINE, "%s must be positive and finite", field);
}

static seqtune_status check_level(const seqtune_level *level, bool leaf, seqtune_error *error) {
    if (leaf && level->children != SEQTUNE_UNKNOWN)
        return sq_fail(error, SEQTUNE_BAD_MACHINE,
                       "the last level is the leaf, and has no children; levels go root first");
    if (!leaf && level->children == SEQTUNE_UNKNOWN)
        return sq_fail(error, SEQTUNE_BAD_MACHINE,
                       "children is missing; only the last level, the leaf, has none");
    SQ_TRY(check_count("children", level->children, MAX_CHILDREN, error));
    SQ_TRY(check_count("bytes", level->bytes, SQ_MAX_BYTES, error));
    SQ_TRY(check_count("lanes", level->lanes, MAX_LANES, error));
    SQ_TRY(check_count("cache_bytes", level->cache_bytes, SQ_MAX_BYTES, error));
    SQ_TRY(check_count("alignment", level->alignment, MAX_ALIGNMENT, error));
    SQ_TRY(check_count("registers", level->registers, MAX_REGISTERS, error));
    SQ_TRY(check_count("resident_threads", level->resident_threads, MAX_CHILDREN, error));
    SQ_TRY(check_speed("matrix_flops", level->matrix_flops, error));
    SQ_TRY(check_speed("bandwidth", level->bandwidth, error));
    SQ_TRY(check_speed("latency", level->latency, error));
    return check_speed("flops", level->flops, error);
}

static seqtune_status check_levels(const sq_levels *levels, int64_t *leaves, seqtune_error *error) {
    *leaves = 1;
    for (int i = 0; i < levels->count; i++) {
        const seqtune_level *level = &levels->at[i];
        int number = levels->count - 1 - i;
        if (level->kind < 0 || level->kind > SEQTUNE_THREAD)
            return sq_fail(error, SEQTUNE_BAD_MACHINE, "level %d: %" PRId64 " is not a kind",
                           number, level->kind);
        seqtune_status status = check_level(level, number == 0, error);
        if (status != SEQTUNE_OK) {
            char place[40];
            sq_write(&(sq_writer){place, sizeof place, 0}, "level %d (%s)", number,
                     seqtune_kind_name((seqtune_kind)level->kind));
            return sq_error_at(error, status, place);
        }
        if (number == 0) break;
        if (__builtin_mul_overflow(*leaves, level->children, leaves) || *leaves > MAX_LEAVES)
            return sq_fail(error, SEQTUNE_PAST_LIMIT, "the machine has more than 2^53 leaves");
    }
    return SEQTUNE_OK;
}

static seqtune_status check_depth(size_t count, seqtune_error *error) {
    if (count >= 2 && count <= SEQTUNE_MAX_LEVELS) return SEQTUNE_OK;
    return sq_fail(error, count < 2 ? SEQTUNE_BAD_MACHINE : SEQTUNE_PAST_LIMIT,
                   "a machine has 2 to %d levels, not %zu", SEQTUNE_MAX_LEVELS, count);
}

const seqtune_level *sq_multiprocessor(const sq_levels *machine) {
    for (int at = machine->count - 1; at >= 0; at--)
        if (machine->at[at].kind == SEQTUNE_MULTIPROCESSOR) return &machine->at[at];
    return NULL;
}

static int gpu_row(const sq_levels *levels) {
    const seqtune_level *unit = sq_multiprocessor(levels);
    if (*levels->architecture) return sq_architecture_find(levels->architecture);
    return unit ? sq_architecture_guess(unit->lanes, unit->bytes) : 0;
}

seqtune_status sq_machine_create(sq_span name, const sq_levels *levels, seqtune_machine **out,
                                 seqtune_error *error) {
    int64_t leaves;
    SQ_TRY(check_depth((size_t)levels->count, error));
    SQ_TRY(check_levels(levels, &leaves, error));
    if (name.length > SQ_MAX_NAME)
        return sq_fail(error, SEQTUNE_PAST_LIMIT, "the name has %zu bytes; the limit is %d",
                       name.length, SQ_MAX_NAME);
    seqtune_machine *machine = malloc(sizeof *machine + name.length + 1);
    if (!machine) return sq_no_memory(error);
    machine->levels = *levels;
    machine->levels.leaves = leaves;
    machine->levels.gpu_row = gpu_row(levels);
    machine->spelling = NULL;
    memcpy(machine->name, name.data, name.length);
    machine->name[name.length] = '\0';
    *out = machine;
    return SEQTUNE_OK;
}

/* How much of a level the caller's header has in common with this one. */
static size_t shared_size(size_t stride) {
    if (stride >= sizeof(seqtune_level)) return sizeof(seqtune_level);
    return stride < FIRST_LEVEL_SIZE ? stride : FIRST_LEVEL_SIZE;
}

static seqtune_level read_level(const char *from, size_t stride) {
    seqtune_level level = {0};
    memcpy(&level, from, shared_size(stride));
    if (level.registers == 0) level.registers = SEQTUNE_UNKNOWN;
    if (level.resident_threads == 0) level.resident_threads = SEQTUNE_UNKNOWN;
    if (level.matrix_flops == 0) level.matrix_flops = SEQTUNE_UNKNOWN;
    return level;
}

seqtune_status seqtune_machine_create(const char *name, const seqtune_level *levels, size_t count,
                                      size_t stride, seqtune_machine **out, seqtune_error *error) {
    if (!levels || !out)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "%s is NULL", out ? "levels" : "out");
    if (stride < FIRST_LEVEL_SIZE)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "stride is %zu; pass sizeof(seqtune_level)",
                       stride);
    SQ_TRY(check_depth(count, error));
    sq_levels copy = {.count = (int)count};
    for (size_t i = 0; i < count; i++)
        copy.at[i] = read_level((const char *)levels + i * stride, stride);
    return sq_machine_create(sq_span_of(name ? name : "machine"), &copy, out, error);
}

seqtune_status seqtune_machine_with_architecture(const seqtune_machine *machine,
                                                 const char *architecture, seqtune_machine **out,
                                                 seqtune_error *error) {
    if (!machine || !architecture || !out)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "%s is NULL",
                       !machine ? "machine"
                       : out    ? "architecture"
                                : "out");
    if (sq_architecture_find(architecture) < 0)
        return sq_fail(error, SEQTUNE_BAD_MACHINE,
                       "architecture is \"%.80s\"; write the compiler's target, such as \"sm_90\" "
                       "or \"gfx942\", or leave it out",
                       architecture);
    if (!sq_multiprocessor(&machine->levels))
        return sq_fail(error, SEQTUNE_BAD_MACHINE,
                       "architecture is a GPU's, and no level is a multiprocessor");
    sq_levels levels = machine->levels;
    strcpy(levels.architecture, architecture);
    return sq_machine_create(sq_span_of(machine->name), &levels, out, error);
}

const char *seqtune_machine_architecture(const seqtune_machine *machine) {
    return machine && *machine->levels.architecture ? machine->levels.architecture : NULL;
}

void seqtune_machine_free(seqtune_machine *machine) {
    if (machine) free(machine->spelling);
    free(machine);
}

const sq_levels *sq_machine_levels(const seqtune_machine *machine) { return &machine->levels; }

const char *seqtune_machine_name(const seqtune_machine *machine) {
    return machine ? machine->name : NULL;
}

int64_t seqtune_machine_leaves(const seqtune_machine *machine) {
    return machine ? machine->levels.leaves : 0;
}

size_t seqtune_machine_levels(const seqtune_machine *machine, seqtune_level *levels,
                              size_t capacity, size_t stride) {
    if (!machine) return 0;
    size_t count = (size_t)machine->levels.count;
    for (size_t i = 0; levels && i < count && i < capacity; i++)
        memcpy((char *)levels + i * stride, &machine->levels.at[i], shared_size(stride));
    return count;
}
