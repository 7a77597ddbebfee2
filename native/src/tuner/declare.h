/* A declared model's file: one line with a format version and a checksum, then the kernel's text.
 */
#pragma once

#include "space/kernel.h"

/* `kernel` is a flat kernel's text, as in "seqtune.kernel". */
seqtune_status sq_model_declare_text(const char *kernel, seqtune_model **out, seqtune_error *error);
bool sq_is_declared(sq_span file);
/* Checks the first line, and gives the kernel's text. */
seqtune_status sq_declared_open(sq_span file, sq_span *kernel, seqtune_error *error);
