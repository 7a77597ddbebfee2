/* start_seqtune MODEL LEVELS SIZES: the time and memory to a first answer in a new process.
 * MODEL is a path, or a built-in name. */
#include "common.h"

#include <seqtune.h>

int main(int count, char **arguments) {
    if (count != 4) stop("usage: start_seqtune MODEL LEVELS SIZES");
    seqtune_level levels[SEQTUNE_MAX_LEVELS];
    int64_t sizes[SEQTUNE_MAX_SIZES];
    size_t depth = read_array(arguments[2], levels, sizeof *levels, SEQTUNE_MAX_LEVELS);
    read_array(arguments[3], sizes, sizeof *sizes, SEQTUNE_MAX_SIZES);
    seqtune_error error = SEQTUNE_ERROR_INIT;
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    seqtune_model *model;
    seqtune_machine *machine;
    seqtune_tuner *tuner;
    __typeof__(seqtune_model_load) *load =
        strchr(arguments[1], '/') ? seqtune_model_load : seqtune_model_load_builtin;
    now(); /* the clock's first reading is slow */
    double start = now();
    if (load(arguments[1], NULL, &model, &error) ||
        seqtune_machine_create(NULL, levels, depth, sizeof *levels, &machine, &error) ||
        seqtune_model_bind(model, machine, NULL, &tuner, &error) ||
        seqtune_tuner_decide(tuner, sizes, seqtune_model_count(model, SEQTUNE_SIZES), &decision,
                             &error))
        stop(error.message);
    double seconds = now() - start;
    report("bytes", peak_bytes());
    report("seconds", seconds);
    return 0;
}
