#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static size_t capacity_of(const seqtune_error *error) {
    size_t start = offsetof(seqtune_error, message);
    if (!error || error->size <= start) return 0;
    return error->size < sizeof *error ? error->size - start : sizeof error->message;
}

void sq_error_write(seqtune_error *error, const char *format, ...) {
    size_t capacity = capacity_of(error);
    if (!capacity) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, capacity, format, arguments);
    va_end(arguments);
}

void sq_error_append(seqtune_error *error, const char *format, ...) {
    size_t capacity = capacity_of(error);
    if (!capacity) return;
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, capacity - used, format, arguments);
    va_end(arguments);
}

seqtune_status sq_error_at(seqtune_error *error, seqtune_status status, const char *place) {
    if (status == SEQTUNE_OK || !capacity_of(error)) return status;
    char cause[sizeof error->message];
    strcpy(cause, error->message);
    /* The end of a long path says more than its start, and the cause must not be pushed out. */
    size_t length = strlen(place), most = 200;
    if (length > most) return sq_fail(error, status, "...%s: %s", place + length - most, cause);
    return sq_fail(error, status, "%s: %s", place, cause);
}

const char *seqtune_status_name(seqtune_status status) {
    static const char names[][20] = {
        "ok",           "bad_argument", "no_memory",         "unreadable",
        "bad_model",    "newer_format", "unsupported_graph", "bad_machine",
        "bad_size",     "unknown_name", "nothing_fits",      "illegal",
        "short_buffer", "exhausted",    "past_limit",        "unwritable",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown_status";
}
