/* A history as lines of text. docs/formats/store.md specifies them. */
#pragma once

#include "autotuner/history.h"
#include "autotuner/owner.h"

/* Line 0 is the head, and line n is entry n - 1. */
seqtune_status sq_lines_write(const sq_history *history, const sq_owner *owner, size_t first,
                              size_t end, char *text, size_t capacity, size_t *needed,
                              seqtune_error *error);
/* Adds to `counts`. */
seqtune_status sq_lines_merge(sq_history *history, sq_owner *owner, sq_span text,
                              seqtune_merge_counts *counts, seqtune_error *error);
