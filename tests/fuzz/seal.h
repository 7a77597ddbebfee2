/* Mends a mutated file's checksum, so that the mutant gets past it. */
#include <stdio.h>
#include <string.h>

#include "graph/checksum.h"
#include "graph/container.h"

enum { DIGITS = 8 };

static void seal(char *file, size_t length) {
    static const char declared[] = "seqtune declared\t1\t";
    size_t head = strlen(declared) + DIGITS + 1;
    if (length >= head && !memcmp(file, declared, strlen(declared))) {
        snprintf(file + strlen(declared), DIGITS + 1, "%08x",
                 sq_crc32(0, (sq_span){file + head, length - head}));
        file[head - 1] = '\n';
        return;
    }
    sq_container container = {.file = {file, length}};
    sq_span stated = sq_container_entry(&container, "seqtune.checksum");
    if (stated.length != DIGITS) return;
    size_t at = (size_t)(stated.data - file);
    uint32_t crc = sq_crc32(0, (sq_span){file, at});
    char digits[DIGITS + 1];
    snprintf(digits, sizeof digits, "%08x",
             sq_crc32(crc, (sq_span){file + at + DIGITS, length - at - DIGITS}));
    memcpy(file + at, digits, DIGITS);
}
