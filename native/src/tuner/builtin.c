/* The models that are compiled in. */
#include <string.h>

#include "builtin_models.inc"
#include "seqtune.h"

static const struct {
    const char *name;
    const unsigned char *bytes;
    size_t length;
} builtins[] = {SQ_BUILTIN_ENTRIES{NULL, NULL, 0}};

const char *seqtune_builtin_name(size_t index) {
    return index < sizeof builtins / sizeof *builtins ? builtins[index].name : NULL;
}

const void *seqtune_builtin_bytes(const char *name, size_t *length) {
    for (size_t at = 0; name && builtins[at].name; at++) {
        if (strcmp(builtins[at].name, name)) continue;
        if (length) *length = builtins[at].length;
        return builtins[at].bytes;
    }
    return NULL;
}
