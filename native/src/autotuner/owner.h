/* Whose timings an autotuner's lines are, and which other owners' lines it may use. */
#pragma once

#include "tuner/tuner.h"

#define SQ_OWNER_DIGITS 16
#define SQ_STORE_EXTENSION ".seqtune"
#define SQ_FILE_NAME_BYTES 96

typedef struct sq_owner {
    char hash[SQ_OWNER_DIGITS + 1];
    char file_name[SQ_FILE_NAME_BYTES];   /* of a file that holds this owner's lines alone */
    char shared_name[SQ_FILE_NAME_BYTES]; /* of the file that the store writes */
    char *head;                           /* line 0 */
    uint32_t defaults; /* a bit for each variant that has the first of several values */
    uint64_t *equals;  /* the hashes of the same owner, its own among them */
    size_t equal_count;
} sq_owner;

/* `owner` starts zeroed, and is freed after a failure too. */
seqtune_status sq_owner_init(sq_owner *owner, const seqtune_tuner *tuner, const char *version,
                             const char *machine_name, seqtune_error *error);
void sq_owner_free(sq_owner *owner);

/* Whether `line` begins as a head of the same code does, on a machine that differs at most by a
 * little memory. Its check is not looked at. Of the owner, only `head` and `defaults` are used. */
bool sq_owner_agrees(const sq_owner *owner, sq_span line);
/* Adds the owners of the heads that agree with its own to `equals`. */
seqtune_status sq_owner_read_heads(sq_owner *owner, sq_span text, seqtune_error *error);
/* Takes lines from `text` up to the next entry of an equal owner, and gives that without its owner
 * and its check. Adds the lines that it passes over to `counts`. False at the end. */
bool sq_owner_next_entry(const sq_owner *owner, sq_span *text, sq_span *entry,
                         seqtune_merge_counts *counts);
/* The line that says when this owner wrote, in microseconds since 1970. */
void sq_owner_write_time(sq_writer *out, const sq_owner *owner, int64_t microseconds);
