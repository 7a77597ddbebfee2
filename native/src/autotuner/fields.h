/* What all of a store's lines are made of: escaped text, digits, and a check at the end. */
#pragma once

#include "base/text.h"

/* Ends a line whose writer was killed or ran out of room, so that it is not taken for damage. */
#define SQ_CUT_MARK " cut"

bool sq_field_is_plain(unsigned char byte);
void sq_field_write(sq_writer *out, sq_span text);
bool sq_field_spells(sq_span escaped, const char *text);
/* False unless `text` is exactly that many digits, in lower case. */
bool sq_field_hexadecimal(sq_span text, size_t digits, uint64_t *value);

/* Adds the check of what was written since `start`, and the line feed. */
void sq_line_end(sq_writer *out, size_t start);
/* The next line of `text`, without its end. It may be empty. */
sq_span sq_line_take(sq_span *text);
/* If the check is right, takes it off the line. */
bool sq_line_is_whole(sq_span *line);
bool sq_line_is_cut(sq_span line);
