/* Predictor files, sealed again after each mutation. Whatever loads must give finite answers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "seal.h"

static void ask(const seqtune_predictor *predictor, seqtune_axis axis, size_t known) {
    size_t count = seqtune_predictor_count(predictor, axis);
    const char **names = calloc(known, sizeof *names);
    double *seconds = calloc(known, sizeof *seconds);
    seqtune_prediction *answers = calloc(count, sizeof *answers);
    for (size_t at = 0; at < known; at++) {
        names[at] = seqtune_predictor_name(predictor, axis, at);
        seconds[at] = 1.0 + (double)(at % 7);
    }
    if ((axis == SEQTUNE_SYSTEMS ? seqtune_predictor_new_program : seqtune_predictor_new_system)(
            predictor, names, seconds, known, answers, count, sizeof *answers, NULL))
        abort();
    for (seqtune_prediction *each = answers; each < answers + count; each++)
        if (!(0 < each->low && each->low <= each->seconds && each->seconds <= each->high &&
              isfinite(each->high)))
            abort();
    size_t best, found;
    if (axis == SEQTUNE_SYSTEMS && (seqtune_predictor_select(predictor, names, seconds, known, NULL,
                                                             0, &best, 1, &found, NULL) ||
                                    found != 1 || best >= count))
        abort();
    free(answers);
    free(seconds);
    free(names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    char *file = malloc(length);
    if (!file) return 0;
    memcpy(file, data, length);
    seal(file, length);
    seqtune_predictor *predictor = NULL;
    seqtune_predictor_load_memory(file, length, &predictor, NULL);
    free(file);
    for (int axis = 0; predictor && axis < 2; axis++) {
        ask(predictor, axis, 1);
        ask(predictor, axis, seqtune_predictor_count(predictor, axis) - 1);
    }
    seqtune_predictor_free(predictor);
    return 0;
}
