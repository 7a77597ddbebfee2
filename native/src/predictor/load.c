/* Reading a predictor file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/container.h"
#include "graph/protobuf.h"
#include "predictor/predictor.h"

#define NAME_END '\x1f'
#define LARGEST 1e6f /* of any stored number, so that no sum of products overflows */
#define damaged(error, ...) sq_fail(error, SEQTUNE_BAD_MODEL, "the file is damaged: " __VA_ARGS__)

static const char *const NAME_KEYS[] = {"seqtune.systems", "seqtune.programs"};
static const char *const MODELS[] = {"sigma", "pi"};

const char *sq_axis_noun(seqtune_axis axis) {
    return axis == SEQTUNE_SYSTEMS ? "system" : "program";
}

int sq_named_compare(const void *a, const void *b) {
    return strcmp(((const sq_named *)a)->name, ((const sq_named *)b)->name);
}

static seqtune_status read_names(sq_side *side, const sq_container *file, const char *key,
                                 seqtune_error *error) {
    sq_span text = sq_container_entry(file, key);
    if (!text.length || text.data[text.length - 1] != NAME_END || memchr(text.data, 0, text.length))
        return damaged(error, "\"%s\" is not a list of names", key);
    for (size_t at = 0; at < text.length; at++) side->count += text.data[at] == NAME_END;
    if (side->count < 2 || side->count > file->file.length / 16)
        return damaged(error, "\"%s\" has %zu names", key, side->count);
    side->text = malloc(text.length);
    side->names = calloc(side->count, sizeof *side->names);
    side->sorted = calloc(side->count, sizeof *side->sorted);
    if (!side->text || !side->names || !side->sorted) return sq_no_memory(error);
    char *name = memcpy(side->text, text.data, text.length);
    for (size_t at = 0; at < side->count; at++) {
        side->names[at] = name;
        side->sorted[at] = (sq_named){name, at};
        name += sq_span_take(&text, NAME_END).length;
        *name++ = '\0';
    }
    qsort(side->sorted, side->count, sizeof *side->sorted, sq_named_compare);
    for (size_t at = 1; at < side->count; at++)
        if (!sq_named_compare(&side->sorted[at - 1], &side->sorted[at]))
            return damaged(error, "\"%s\" has \"%.80s\" twice", key, side->sorted[at].name);
    return SEQTUNE_OK;
}

/* Reads "seqtune.MODEL.PART": one or more groups of `group` floats, none below `least`. */
static seqtune_status read_floats(const sq_container *file, const char *model, const char *part,
                                  size_t group, float least, float **values, size_t *groups,
                                  seqtune_error *error) {
    char key[64];
    snprintf(key, sizeof key, "seqtune.%s.%s", model, part);
    size_t count = sq_container_entry(file, key).length / 4 * 3 / sizeof(float);
    if (!count || count % group)
        return damaged(error, "\"%s\" is missing, or has the wrong length", key);
    *groups = count / group;
    if (!(*values = malloc(count * sizeof(float)))) return sq_no_memory(error);
    SQ_TRY(sq_container_floats(file, key, *values, count, error));
    for (size_t at = 0; at < count; at++)
        if (!((*values)[at] >= least && (*values)[at] <= LARGEST))
            return damaged(error, "\"%s\" holds a number out of range", key);
    return SEQTUNE_OK;
}

static seqtune_status read_model(sq_side *side, const sq_container *file, const char *model,
                                 seqtune_error *error) {
    size_t noises, likenesses;
    SQ_TRY(read_floats(file, model, "loadings", side->count, -LARGEST, &side->loadings, &side->rank,
                       error));
    SQ_TRY(read_floats(file, model, "noise", side->count, 1e-9f, &side->noise, &noises, error));
    SQ_TRY(read_floats(file, model, "likeness", 2, 0, &side->likeness, &likenesses, error));
    SQ_TRY(read_floats(file, model, "steps", 2, 0, &side->steps, &side->step_count, error));
    if (side->rank > SQ_MAX_RANK || noises != 1 || likenesses != 1)
        return damaged(error, "the entries of \"seqtune.%s\" do not fit together", model);
    return SEQTUNE_OK;
}

/* Whether a field of a GraphProto is a node, initializer, input or output of this model. */
static bool belongs(sq_field field, const char *model) {
    enum { NODE = 1, INITIALIZER = 5, NODE_OUTPUT = 2, TENSOR_NAME = 8, VALUE_NAME = 1 };
    if (field.wire != SQ_BYTES) return false;
    uint64_t number = field.number == NODE          ? NODE_OUTPUT
                      : field.number == INITIALIZER ? TENSOR_NAME
                                                    : VALUE_NAME;
    sq_span name = sq_proto_bytes(field.bytes, number);
    return name.length && sq_span_is(sq_span_take(&name, '_'), model);
}

/* The file's graph holds Π and Σ side by side. The evaluator takes one at a time. */
static seqtune_status plan_model(sq_side *side, sq_span graph, const char *model,
                                 seqtune_error *error) {
    if (side->count > SQ_MAX_WIDTH) return SEQTUNE_OK;
    char *part = malloc(graph.length + 1);
    if (!part) return sq_no_memory(error);
    size_t length = 0, inputs, outputs;
    sq_field field;
    for (const char *start = graph.data; sq_proto_next(&graph, &field); start = graph.data) {
        if (!belongs(field, model)) continue;
        memcpy(part + length, start, (size_t)(graph.data - start));
        length += (size_t)(graph.data - start);
    }
    sq_span proto = {part, length};
    seqtune_status status = sq_graph_widths(proto, &inputs, &outputs, error);
    if (status == SEQTUNE_OK && (inputs != side->count || outputs != side->count))
        status = damaged(error, "the graph of %s is not %zu wide", model, side->count);
    if (status == SEQTUNE_OK) status = sq_graph_plan(proto, inputs, &side->graph, error);
    free(part);
    SQ_TRY(status);
    side->bound = aligned_alloc(64, (sq_graph_bound_size(side->graph) + 16) * sizeof(float));
    if (!side->bound) return sq_no_memory(error);
    sq_graph_bind(side->graph, &(float){0}, side->bound);
    return SEQTUNE_OK;
}

static seqtune_status read_predictor(seqtune_predictor *predictor, sq_span bytes,
                                     seqtune_error *error) {
    sq_container file;
    SQ_TRY(sq_container_open(bytes, "predictor", &file, error));
    SQ_TRY(sq_container_verify(&file, error));
    for (int axis = 0; axis < 2; axis++) {
        sq_side *side = &predictor->sides[axis];
        SQ_TRY(read_names(side, &file, NAME_KEYS[axis], error));
        SQ_TRY(read_model(side, &file, MODELS[axis], error));
        SQ_TRY(plan_model(side, file.graph, MODELS[axis], error));
    }
    sq_side *systems = &predictor->sides[SEQTUNE_SYSTEMS];
    sq_side *programs = &predictor->sides[SEQTUNE_PROGRAMS];
    systems->stride = programs->count;
    programs->stride = 1;
    size_t rows;
    SQ_TRY(read_floats(&file, "matrix", "logs", programs->count, -LARGEST, &predictor->logs, &rows,
                       error));
    if (rows != systems->count) return damaged(error, "the matrix does not have a row per system");
    sq_span better = sq_container_entry(&file, "seqtune.matrix.better");
    predictor->higher_is_better = sq_span_is(better, "higher");
    if (!predictor->higher_is_better && !sq_span_is(better, "lower"))
        return damaged(error, "\"seqtune.matrix.better\" is neither lower nor higher");
    return SEQTUNE_OK;
}

seqtune_status seqtune_predictor_load_memory(const void *bytes, size_t length,
                                             seqtune_predictor **out, seqtune_error *error) {
    if (!bytes || !out) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "`bytes` or `out` is NULL");
    seqtune_predictor *predictor = calloc(1, sizeof *predictor);
    if (!predictor) return sq_no_memory(error);
    seqtune_status status = read_predictor(predictor, (sq_span){bytes, length}, error);
    if (status == SEQTUNE_OK)
        *out = predictor;
    else
        seqtune_predictor_free(predictor);
    return status;
}

seqtune_status seqtune_predictor_load(const char *path, seqtune_predictor **out,
                                      seqtune_error *error) {
    if (!path || !out) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "`path` or `out` is NULL");
    char *bytes;
    size_t length;
    SQ_TRY(sq_file_read(path, &bytes, &length, error));
    seqtune_status status = seqtune_predictor_load_memory(bytes, length, out, error);
    free(bytes);
    return sq_error_at(error, status, path);
}

void seqtune_predictor_free(seqtune_predictor *predictor) {
    if (!predictor) return;
    for (sq_side *side = predictor->sides; side < predictor->sides + 2; side++) {
        free(side->text);
        free(side->names);
        free(side->sorted);
        free(side->loadings);
        free(side->noise);
        free(side->likeness);
        free(side->steps);
        free(side->bound);
        sq_graph_free(side->graph);
    }
    free(predictor->logs);
    free(predictor);
}
