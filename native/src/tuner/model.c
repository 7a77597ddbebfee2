/* Loading a model, and running its graph on either engine. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tuner/declare.h"
#include "tuner/tuner.h"

static seqtune_status read_declared(seqtune_model *model, seqtune_error *error) {
    SQ_TRY(sq_declared_open(model->file, &model->kernel_text, error));
    SQ_TRY(sq_kernel_parse(model->kernel_text, &model->kernel, error));
    if (model->kernel.loop_count)
        return sq_fail(error, SEQTUNE_BAD_MODEL,
                       "%.80s is a tree kernel: `seqtune train` makes its model",
                       model->kernel.name);
    model->form = &sq_flat_form;
    return model->form->load(model, error);
}

static seqtune_status read_model(seqtune_model *model, sq_span file, bool plans,
                                 seqtune_error *error) {
    model->file = file;
    if (sq_is_declared(file)) return read_declared(model, error);
    SQ_TRY(sq_container_open(file, "model", &model->container, error));
    model->kernel_text = sq_container_entry(&model->container, "seqtune.kernel");
    SQ_TRY(sq_kernel_parse(model->kernel_text, &model->kernel, error));
    SQ_TRY(sq_graph_widths(model->container.graph, &model->inputs, &model->outputs, error));
    model->form = model->kernel.loop_count ? &sq_tree_form : &sq_flat_form;
    SQ_TRY(model->form->load(model, error));
    if (plans) SQ_TRY(sq_graph_plan(model->container.graph, model->varying, &model->graph, error));
    return SEQTUNE_OK;
}

/* An operator that we lack is worth naming even in an edited file. Any other fault in a file whose
 * checksum is wrong is only a symptom of the damage. */
static seqtune_status verified(const seqtune_model *model, seqtune_status status,
                               seqtune_error *error) {
    if (!model->container.file.data || status == SEQTUNE_UNSUPPORTED_GRAPH ||
        status == SEQTUNE_NEWER_FORMAT || status == SEQTUNE_NO_MEMORY)
        return status;
    SQ_TRY(sq_container_verify(&model->container, error));
    return status;
}

/* Takes over `owned`, which is the file's bytes or NULL. */
static seqtune_status load(sq_span file, char *owned, const seqtune_evaluator *evaluator,
                           seqtune_model **out, seqtune_error *error) {
    seqtune_model *model = calloc(1, sizeof *model);
    if (!model) {
        free(owned);
        return sq_no_memory(error);
    }
    atomic_init(&model->users, 1);
    model->owned_bytes = owned;
    seqtune_status status = verified(model, read_model(model, file, !evaluator, error), error);
    if (status != SEQTUNE_OK) {
        seqtune_model_free(model);
        return status;
    }
    if (evaluator) model->evaluator = *evaluator;
    *out = model;
    return SEQTUNE_OK;
}

static seqtune_status check_arguments(const void *source, const seqtune_evaluator *evaluator,
                                      seqtune_model **out, seqtune_error *error) {
    if (!source || !out)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the model's source or `out` is NULL");
    if (evaluator && (evaluator->size < sizeof *evaluator || !evaluator->run))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "the evaluator needs SEQTUNE_EVALUATOR_INIT and a `run`");
    return SEQTUNE_OK;
}

seqtune_status seqtune_model_load(const char *path, const seqtune_evaluator *evaluator,
                                  seqtune_model **out, seqtune_error *error) {
    SQ_TRY(check_arguments(path, evaluator, out, error));
    char *bytes;
    size_t length;
    SQ_TRY(sq_file_read(path, &bytes, &length, error));
    return sq_error_at(error, load((sq_span){bytes, length}, bytes, evaluator, out, error), path);
}

seqtune_status seqtune_model_load_memory(const void *bytes, size_t length,
                                         const seqtune_evaluator *evaluator, seqtune_model **out,
                                         seqtune_error *error) {
    SQ_TRY(check_arguments(bytes, evaluator, out, error));
    char *copy = sq_allocate_to_fill(length ? length : 1);
    if (!copy) return sq_no_memory(error);
    memcpy(copy, bytes, length);
    return load((sq_span){copy, length}, copy, evaluator, out, error);
}

seqtune_status seqtune_model_load_builtin(const char *name, const seqtune_evaluator *evaluator,
                                          seqtune_model **out, seqtune_error *error) {
    SQ_TRY(check_arguments(name, evaluator, out, error));
    sq_span file = {0};
    file.data = seqtune_builtin_bytes(name, &file.length);
    if (file.data) return load(file, NULL, evaluator, out, error);
    sq_error_write(error, "no model named \"%.80s\" is compiled in; this library has:%s", name,
                   seqtune_builtin_name(0) ? "" : " none");
    for (size_t at = 0; seqtune_builtin_name(at); at++)
        sq_error_append(error, " %s", seqtune_builtin_name(at));
    return SEQTUNE_UNKNOWN_NAME;
}

void seqtune_model_free(seqtune_model *model) {
    if (!model || atomic_fetch_sub(&model->users, 1) != 1) return;
    if (model->evaluator.release) model->evaluator.release(model->evaluator.context);
    if (model->form) model->form->unload(model->part);
    sq_graph_free(model->graph);
    sq_kernel_free(&model->kernel);
    free(model->owned_bytes);
    free(model);
}

const void *seqtune_model_bytes(const seqtune_model *model, size_t *length) {
    if (!model) return NULL;
    if (length) *length = model->file.length;
    return model->file.data;
}

const char *seqtune_model_kernel(const seqtune_model *model) {
    return model ? model->kernel.name : NULL;
}

size_t seqtune_model_count(const seqtune_model *model, seqtune_role role) {
    if (!model) return 0;
    switch (role) {
    case SEQTUNE_SIZES: return (size_t)model->kernel.size_count;
    case SEQTUNE_TUNABLES: return (size_t)model->kernel.tunable_count;
    case SEQTUNE_LOOPS: return (size_t)model->kernel.loop_count;
    case SEQTUNE_VARIANTS: return (size_t)model->kernel.variant_count;
    default: return 0;
    }
}

const char *seqtune_model_name(const seqtune_model *model, seqtune_role role, size_t index) {
    if (index >= seqtune_model_count(model, role)) return NULL;
    switch (role) {
    case SEQTUNE_SIZES: return model->kernel.sizes[index];
    case SEQTUNE_TUNABLES: return model->kernel.tunables[index];
    case SEQTUNE_LOOPS: return model->kernel.loops[index].name;
    default: return model->kernel.variants[index].name;
    }
}

const char *seqtune_model_label(const seqtune_model *model, size_t tunable, int64_t value) {
    if (tunable >= seqtune_model_count(model, SEQTUNE_TUNABLES)) return NULL;
    const sq_kernel *kernel = &model->kernel;
    bool known = kernel->labelled[tunable] && value >= 0 && value < kernel->label_count;
    return known ? kernel->labels[value] : NULL;
}

/* For the host's evaluator, binding only keeps the fixed inputs. */
size_t sq_model_bound_size(const seqtune_model *model) {
    if (model->graph) return sq_graph_bound_size(model->graph);
    return (model->inputs - model->varying + 15) / 16 * 16;
}

void sq_model_fix(const seqtune_model *model, const float *fixed, float *bound) {
    if (model->graph)
        sq_graph_bind(model->graph, fixed, bound);
    else
        memcpy(bound, fixed, (model->inputs - model->varying) * sizeof *fixed);
}

__attribute__((noinline)) static bool run_on_host(const seqtune_model *model, const float *fixed,
                                                  const float *varying, float *outputs) {
    float row[SQ_MAX_WIDTH];
    memcpy(row, varying, model->varying * sizeof *row);
    memcpy(row + model->varying, fixed, (model->inputs - model->varying) * sizeof *row);
    memset(outputs, 0, (model->outputs + 15) / 16 * 16 * sizeof *outputs);
    const seqtune_evaluator *host = &model->evaluator;
    return host->run(host->context, row, model->inputs, outputs, model->outputs) == 0;
}

bool sq_model_run(const seqtune_model *model, const float *bound, const float *varying,
                  float *outputs) {
    if (!model->graph) return run_on_host(model, bound, varying, outputs);
    sq_graph_run(model->graph, bound, varying, outputs);
    return true;
}
