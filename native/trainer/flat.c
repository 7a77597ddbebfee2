#include <string.h>

#include "flat/features.h"
#include "flat_api.h"

size_t sq_flat_fact_count(void) { return SQ_FACTS; }

void sq_flat_facts(const seqtune_machine *machine, float *facts) {
    for (int at = 0; at < SQ_FACTS; at++) facts[at] = SQ_FACT_UNKNOWN;
    if (machine) sq_machine_facts(sq_machine_levels(machine), facts);
}

int sq_flat_input(const char *kind, uint32_t a, uint32_t b, float low, float high,
                  const int64_t *sizes, int size_count, const float *contexts, size_t context_width,
                  const int64_t *trained, size_t rows, float *values) {
    sq_input input = {0, a, b, low, high};
    while (strcmp(sq_input_name(input.kind), kind))
        if (++input.kind == SQ_INPUT_KINDS) return 1;
    for (size_t row = 0; row < rows; row++) {
        if (input.kind < SQ_INPUT_FACT)
            sq_size_inputs(&input, 1, sizes + row * (size_t)size_count, size_count, values + row);
        else
            sq_fixed_inputs(&input, 1, contexts + row * context_width, trained[row], values + row);
    }
    return 0;
}
