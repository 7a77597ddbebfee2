#include "space/kernel.h"

#include <stdlib.h>

#include "kernel_api.h"
#include "tuner/tuner.h"

seqtune_status sq_kernel_create(const char *text, sq_kernel **out, seqtune_error *error) {
    sq_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel) return sq_no_memory(error);
    seqtune_status status = sq_kernel_parse(sq_span_of(text), kernel, error);
    if (status == SEQTUNE_OK)
        *out = kernel;
    else
        free(kernel);
    return status;
}

void sq_kernel_destroy(sq_kernel *kernel) {
    sq_kernel_free(kernel);
    free(kernel);
}

int sq_model_next_entry(const seqtune_model *model, size_t *place, const char **texts,
                        size_t *lengths) {
    sq_span file = model->file, rest = {file.data + *place, file.length - *place};
    sq_span key = sq_span_of("seqtune.kernel"), value = model->kernel_text;
    if (!rest.length) return 0;
    if (!model->container.graph.data)
        rest.length = 0; /* a declared model has that one entry */
    else if (!sq_container_next(&rest, &key, &value))
        return 0;
    *place = file.length - rest.length;
    texts[0] = key.data, lengths[0] = key.length;
    texts[1] = value.data, lengths[1] = value.length;
    return 1;
}

seqtune_status sq_constraints_hold(const sq_kernel *kernel, const seqtune_machine *machine,
                                   const int64_t *variants, const int64_t *sizes,
                                   const int64_t *tunables, size_t rows, uint8_t *holds,
                                   seqtune_error *error) {
    int64_t references[SQ_MAX_REFERENCES];
    if (!machine && kernel->reference_count)
        return sq_fail(error, SEQTUNE_BAD_MACHINE,
                       "a constraint uses the machine, which has no description");
    if (machine)
        SQ_TRY(sq_references_resolve(kernel, sq_machine_levels(machine), references, error));
    for (size_t row = 0; row < rows; row++) {
        sq_scope scope = {{sizes + row * (size_t)kernel->size_count, variants,
                           tunables + row * (size_t)kernel->tunable_count, references}};
        holds[row] = !sq_broken_constraint(kernel, &scope);
    }
    return SEQTUNE_OK;
}

int sq_constraint_explain(const seqtune_tuner *tuner, const int64_t *sizes,
                          const seqtune_decision *decision, int index, seqtune_error *message) {
    const sq_kernel *kernel = &tuner->model->kernel;
    if (index >= kernel->constraint_count) return 0;
    sq_scope scope = {{sizes, tuner->variants, decision->tunables, tuner->references}};
    sq_error_write(message, "%.400s: ", kernel->constraints[index].text);
    sq_expression_explain(&kernel->constraints[index], &scope, message);
    return 1;
}
