/* A line per fact, with tabs between fields. A name is declared before it is used. */
#include "space/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "space/names.h"
#include "space/tiling_parse.h"
#include "space/user_rules.h"

#define MAX_TEXT_BYTES (1 << 20)

typedef struct line {
    sq_kernel *kernel;
    char *rest; /* the fields not yet taken; NULL after the last */
    int listed; /* how many labels and values the lines so far have had */
    seqtune_error *error;
} line;

static const char *field(line *l) {
    char *taken = l->rest;
    if (!taken) return "";
    l->rest = strchr(taken, '\t');
    if (l->rest) *l->rest++ = '\0';
    return taken;
}

static seqtune_status has_room(const line *l, int count, int limit, const char *what) {
    if (count < limit) return SEQTUNE_OK;
    return sq_fail(l->error, SEQTUNE_PAST_LIMIT, "a kernel may have at most %d %s", limit, what);
}

static seqtune_status take_name(line *l, const char *what, const char **name) {
    *name = field(l);
    return sq_name_check(*name, what, l->error);
}

static seqtune_status used_twice(const line *l, const char *name) {
    return sq_fail(l->error, SEQTUNE_BAD_MODEL, "the name \"%s\" is used twice", name);
}

static seqtune_status take_new_name(line *l, const char *what, const char **name) {
    int bank, index;
    SQ_TRY(take_name(l, what, name));
    if (!sq_name_find(l->kernel, sq_span_of(*name), &bank, &index)) return SEQTUNE_OK;
    return used_twice(l, *name);
}

static seqtune_status take_value(line *l, bool labelled, int64_t *value) {
    const char *text = field(l);
    if (sq_span_integer(sq_span_of(text), value) &&
        (!labelled || (*value >= 0 && *value < l->kernel->label_count)))
        return SEQTUNE_OK;
    return sq_fail(l->error, SEQTUNE_BAD_MODEL, "\"%.40s\" is not a 64-bit value", text);
}

static seqtune_status read_name(line *l) { return take_name(l, "the name", &l->kernel->name); }

static seqtune_status read_task(line *l) { return take_name(l, "the task", &l->kernel->task); }

/* "007" is a label like any other. */
static bool is_plain_integer(const char *text, int64_t *value) {
    return (text[*text == '-'] != '0' || !strcmp(text, "0")) &&
           sq_span_integer(sq_span_of(text), value);
}

static seqtune_status read_label(line *l) {
    sq_kernel *k = l->kernel;
    if (k->tunable_count || k->variant_count) /* expressions may point into `label_values` */
        return sq_fail(l->error, SEQTUNE_BAD_MODEL, "a label follows a tunable or a variant");
    SQ_TRY(has_room(l, k->label_count, SQ_MAX_LABELS, "labels"));
    int at = k->label_count++;
    k->labels[at] = field(l);
    k->label_values[at] = INT64_MIN + 1 + at;
    k->has_integer_labels |= is_plain_integer(k->labels[at], &k->label_values[at]);
    l->listed++;
    return SEQTUNE_OK;
}

static seqtune_status read_size(line *l) {
    sq_kernel *k = l->kernel;
    SQ_TRY(has_room(l, k->size_count, SEQTUNE_MAX_SIZES, "sizes"));
    SQ_TRY(take_new_name(l, "size", &k->sizes[k->size_count]));
    k->size_count++;
    return SEQTUNE_OK;
}

static seqtune_status read_tunable(line *l) {
    sq_kernel *k = l->kernel;
    SQ_TRY(has_room(l, k->tunable_count, SEQTUNE_MAX_TUNABLES, "tunables"));
    SQ_TRY(take_new_name(l, "tunable", &k->tunables[k->tunable_count]));
    k->labelled[k->tunable_count++] = !strcmp(field(l), "labels");
    k->has_default = false; /* a default covers every tunable */
    return SEQTUNE_OK;
}

/* The rest of the line. Every list lies behind the labels, in their two arrays. */
static seqtune_status take_list(line *l, bool labelled, sq_value_list *list) {
    sq_kernel *k = l->kernel;
    *list = (sq_value_list){0, k->label_values + l->listed, k->labels + l->listed};
    do {
        const char *number = l->rest;
        SQ_TRY(take_value(l, labelled, &list->at[list->count]));
        list->texts[list->count] = labelled ? k->labels[list->at[list->count]] : number;
        list->count++, l->listed++;
    } while (l->rest);
    return SEQTUNE_OK;
}

static seqtune_status read_variant(line *l) {
    sq_kernel *k = l->kernel;
    SQ_TRY(has_room(l, k->variant_count, SQ_MAX_VARIANTS, "variants"));
    sq_variant *variant = &k->variants[k->variant_count];
    SQ_TRY(take_new_name(l, "variant", &variant->name));
    k->variant_count++;
    variant->labelled = !strcmp(field(l), "labels");
    SQ_TRY(take_list(l, variant->labelled, &variant->values));
    return has_room(l, variant->values.count - 1, SQ_MAX_LABELS, "values of a variant");
}

static seqtune_status read_values(line *l) {
    sq_kernel *k = l->kernel;
    const char *name = field(l);
    int bank, index;
    if (!sq_name_find(k, sq_span_of(name), &bank, &index) || bank != SQ_TUNABLES)
        return sq_fail(l->error, SEQTUNE_UNKNOWN_NAME, "\"%.80s\" has values, but is no tunable",
                       name);
    return take_list(l, k->labelled[index], &k->values[index]);
}

static seqtune_status read_constraint(line *l) {
    sq_kernel *k = l->kernel;
    SQ_TRY(has_room(l, k->constraint_count, SQ_MAX_CONSTRAINTS, "constraints"));
    sq_expression *added = &k->constraints[k->constraint_count++];
    return sq_kernel_expression(k, "constraint", field(l), ~0u, added, l->error);
}

static seqtune_status read_default(line *l) {
    sq_kernel *k = l->kernel;
    for (int at = 0; at < k->tunable_count; at++)
        SQ_TRY(take_value(l, k->labelled[at], &k->default_tunables[at]));
    k->has_default = true;
    return SEQTUNE_OK;
}

#define SIZES_AND_VARIANTS (1u << SQ_SIZES | 1u << SQ_VARIANTS)

static seqtune_status read_flops(line *l) {
    return sq_kernel_expression(l->kernel, "flops", field(l), SIZES_AND_VARIANTS, &l->kernel->flops,
                                l->error);
}

static seqtune_status read_element_bytes(line *l) {
    return sq_kernel_expression(l->kernel, "element_bytes", field(l), 1u << SQ_VARIANTS,
                                &l->kernel->element_bytes, l->error);
}

static seqtune_status read_loop(line *l) {
    sq_kernel *k = l->kernel;
    if (k->rules.count) return sq_fail(l->error, SEQTUNE_BAD_MODEL, "a loop follows a rule");
    SQ_TRY(has_room(l, k->loop_count, SEQTUNE_MAX_LOOPS, "loops"));
    sq_loop *loop = &k->loops[k->loop_count];
    SQ_TRY(take_name(l, "loop", &loop->name));
    const char *size = field(l);
    int bank;
    if (!sq_name_find(k, sq_span_of(size), &bank, &loop->size) || bank != SQ_SIZES)
        return sq_fail(l->error, SEQTUNE_UNKNOWN_NAME, "loop %s: \"%.80s\" is not one of the sizes",
                       loop->name, size);
    for (const sq_loop *other = k->loops; other < loop; other++) {
        if (!strcmp(other->name, loop->name)) return used_twice(l, loop->name);
        if (other->size == loop->size)
            return sq_fail(l->error, SEQTUNE_BAD_MODEL, "loops %s and %s both run over size %s",
                           other->name, loop->name, size);
    }
    loop->reduction = !strcmp(field(l), "reduction");
    k->loop_count++;
    return SEQTUNE_OK;
}

static seqtune_status read_array(line *l) {
    sq_kernel *k = l->kernel;
    SQ_TRY(has_room(l, k->array_count, SQ_MAX_ARRAYS, "arrays"));
    sq_array *array = &k->arrays[k->array_count++];
    SQ_TRY(take_name(l, "array", &array->name));
    for (const sq_array *other = k->arrays; other < array; other++)
        if (!strcmp(other->name, array->name)) return used_twice(l, array->name);
    const char *access = field(l);
    array->read = strcmp(access, "out") != 0;
    array->written = strcmp(access, "in") != 0;
    do {
        SQ_TRY(has_room(l, array->rank, SQ_MAX_RANK, "dimensions in an array"));
        SQ_TRY(sq_kernel_expression(k, "shape", field(l), SIZES_AND_VARIANTS,
                                    &array->shape[array->rank++], l->error));
    } while (l->rest);
    return SEQTUNE_OK;
}

/* An empty name stands for all, and a 0 for no demand. */
static seqtune_status read_rule(line *l) {
    const char *kind = field(l), *loop = field(l);
    int64_t power_of_two, divides;
    seqtune_rule rule = {.kind = *kind ? kind : NULL, .loop = *loop ? loop : NULL};
    int64_t *numbers[] = {&power_of_two, &divides, &rule.multiple_of, &rule.at_least,
                          &rule.at_most};
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++)
        SQ_TRY(take_value(l, false, numbers[at]));
    rule.power_of_two = power_of_two != 0, rule.divides = divides != 0;
    return sq_user_rules_add(&l->kernel->rules, l->kernel, &rule, l->error);
}

static seqtune_status read_tiled(line *l) {
    const char *kinds[SEQTUNE_MAX_LEVELS];
    int count = 0;
    for (; l->rest; kinds[count++] = field(l))
        SQ_TRY(has_room(l, count, SEQTUNE_MAX_LEVELS, "kinds in `tiled`"));
    return sq_user_rules_tile(&l->kernel->rules, kinds, (size_t)count, l->error);
}

static seqtune_status read_max_pipeline(line *l) {
    int64_t most;
    SQ_TRY(take_value(l, false, &most));
    l->kernel->rules.one_buffer = most == 1;
    return SEQTUNE_OK;
}

/* The tree kernel's own text, with a record separator for each end of a line. */
static seqtune_status read_tiling(line *l) {
    sq_kernel *k = l->kernel;
    if (k->tiling || !l->rest) return sq_fail(l->error, SEQTUNE_BAD_MODEL, "a malformed tiling");
    if (!(k->tiling = calloc(1, sizeof *k->tiling))) return sq_no_memory(l->error);
    for (char *end = l->rest; (end = strchr(end, '\x1e'));) *end = '\n';
    SQ_TRY(sq_kernel_parse(sq_span_of(l->rest), &k->tiling->tree, l->error));
    if (k->tiling->tree.loop_count) return SEQTUNE_OK;
    return sq_fail(l->error, SEQTUNE_BAD_MODEL, "tiling.kernel: %s is not a tree kernel",
                   k->tiling->tree.name);
}

/* What a label stands for in Python. */
static seqtune_status skip_literal(line *l) {
    (void)l;
    return SEQTUNE_OK;
}

static seqtune_status read_line(line *l) {
    static const struct {
        const char *key;
        seqtune_status (*read)(line *);
    } readers[] = {
        {"name", read_name},       {"label", read_label},
        {"size", read_size},       {"tunable", read_tunable},
        {"variant", read_variant}, {"constraint", read_constraint},
        {"default", read_default}, {"task", read_task},
        {"flops", read_flops},     {"element_bytes", read_element_bytes},
        {"loop", read_loop},       {"array", read_array},
        {"values", read_values},   {"literal", skip_literal},
        {"tiling", read_tiling},   {"rule", read_rule},
        {"tiled", read_tiled},     {"max_pipeline", read_max_pipeline},
    };
    const char *key = field(l);
    for (size_t at = 0; at < sizeof readers / sizeof *readers; at++)
        if (!strcmp(key, readers[at].key)) return readers[at].read(l);
    if (l->kernel->tiling && l->rest && !strncmp(key, "tiling.", 7))
        return sq_tiling_read_line(l->kernel, key, l->rest, l->error);
    return sq_fail(l->error, SEQTUNE_BAD_MODEL, "the kernel has an unknown line, \"%.40s\"", key);
}

static seqtune_status read_lines(sq_kernel *k, seqtune_error *error) {
    line l = {.kernel = k, .error = error};
    for (char *at = k->storage, *end; (end = strchr(at, '\n')); at = end + 1) {
        *end = '\0';
        l.rest = at;
        SQ_TRY(read_line(&l));
    }
    if (!k->name || !k->tunable_count)
        return sq_fail(error, SEQTUNE_BAD_MODEL, "a kernel needs a name and at least one tunable");
    if (k->loop_count &&
        (k->loop_count != k->tunable_count || !k->task || !k->array_count || !k->flops.count ||
         !k->element_bytes.count || k->constraint_count || k->tiling))
        return sq_fail(error, SEQTUNE_BAD_MODEL,
                       "a tree kernel needs a task, flops, element_bytes, an array and one tunable "
                       "per loop, and has no constraints");
    return k->tiling ? sq_tiling_finish(k, error) : SEQTUNE_OK;
}

seqtune_status sq_kernel_parse(sq_span text, sq_kernel *kernel, seqtune_error *error) {
    memset(kernel, 0, sizeof *kernel);
    if (text.length > MAX_TEXT_BYTES)
        return sq_fail(error, SEQTUNE_PAST_LIMIT, "a kernel may take at most %d bytes",
                       MAX_TEXT_BYTES);
    size_t lines = 1, fields = 1;
    for (size_t at = 0; at < text.length; at++)
        lines += text.data[at] == '\n', fields += text.data[at] == '\n' || text.data[at] == '\t';
    if (lines > SQ_MAX_CONSTRAINTS) lines = SQ_MAX_CONSTRAINTS;
    size_t field_bytes = sizeof *kernel->label_values + sizeof *kernel->labels;
    kernel->constraints =
        calloc(1, lines * sizeof *kernel->constraints + fields * field_bytes + text.length + 1);
    if (!kernel->constraints) return sq_no_memory(error);
    kernel->label_values = (int64_t *)(kernel->constraints + lines);
    kernel->labels = (const char **)(kernel->label_values + fields);
    kernel->storage = (char *)(kernel->labels + fields);
    if (text.length) memcpy(kernel->storage, text.data, text.length);
    seqtune_status status = read_lines(kernel, error);
    if (status != SEQTUNE_OK) sq_kernel_free(kernel);
    return status;
}

void sq_kernel_free(sq_kernel *kernel) {
    for (int at = 0; at < kernel->constraint_count; at++) free(kernel->constraints[at].operations);
    for (int at = 0; at < kernel->array_count; at++)
        for (int axis = 0; axis < kernel->arrays[at].rank; axis++)
            free(kernel->arrays[at].shape[axis].operations);
    if (kernel->tiling) {
        sq_tiling_free_expressions(kernel->tiling);
        sq_kernel_free(&kernel->tiling->tree);
        free(kernel->tiling);
    }
    free(kernel->flops.operations);
    free(kernel->element_bytes.operations);
    free(kernel->constraints); /* and all that was allocated behind them */
    memset(kernel, 0, sizeof *kernel);
}
