/* Any text is refused with a message, or gives a machine that writes out and reads back the same.
 */
#include <stdlib.h>
#include <string.h>

#include "seqtune.h"

static seqtune_machine *written_and_read(const seqtune_machine *machine) {
    size_t needed = 0;
    seqtune_machine_write_sequoia(machine, NULL, 0, &needed, NULL);
    char *text = malloc(needed);
    seqtune_machine *again;
    if (seqtune_machine_write_sequoia(machine, text, needed, &needed, NULL) ||
        seqtune_machine_parse_sequoia(text, needed - 1, &again, NULL))
        abort();
    free(text);
    return again;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    seqtune_error error = SEQTUNE_ERROR_INIT;
    seqtune_machine *machine = NULL;
    if (seqtune_machine_parse_sequoia((const char *)data, length, &machine, &error)) {
        if (machine || !error.message[0]) abort();
        return 0;
    }
    seqtune_level levels[SEQTUNE_MAX_LEVELS], copy[SEQTUNE_MAX_LEVELS];
    size_t count = seqtune_machine_levels(machine, levels, SEQTUNE_MAX_LEVELS, sizeof *levels);
    seqtune_machine *again = written_and_read(machine), *plain;
    if (seqtune_machine_levels(again, copy, SEQTUNE_MAX_LEVELS, sizeof *copy) != count ||
        memcmp(levels, copy, count * sizeof *levels))
        abort();
    /* The same tree with no remembered flags or kind names takes the writer's other path. */
    if (seqtune_machine_create(NULL, levels, count, sizeof *levels, &plain, NULL)) abort();
    seqtune_machine_free(written_and_read(plain));
    seqtune_machine_free(plain);
    seqtune_machine_free(again);
    seqtune_machine_free(machine);
    return 0;
}
