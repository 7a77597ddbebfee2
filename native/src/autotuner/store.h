/* Keeps a history in step with its files: one in each folder, of which the last is written.
 * Trouble with a file never stops tuning. The first is kept in `problem`. */
#pragma once

#include <stdatomic.h>

#include "autotuner/folders.h"
#include "autotuner/lines.h"
#include "autotuner/store_file.h"

typedef struct sq_store {
    sq_history *history;
    sq_owner *owner;
    sq_folders folders;
    sq_store_file *files;
    size_t saved;            /* the first entry that may be in no file */
    bool has_head, has_time; /* whether the written file has these two lines from us */
    atomic_bool has_problem; /* once it is set, `problem` never changes, and needs no lock */
    seqtune_error problem;
} sq_store;

/* Reads nothing yet. `store` starts zeroed, and is freed after a failure too. */
seqtune_status sq_store_init(sq_store *store, sq_history *history, sq_owner *owner,
                             const char *const *folders, size_t count, seqtune_error *error);
void sq_store_free(sq_store *store);

/* Learns from the files of one owner each, which format 1 wrote. They are never written. */
void sq_store_import(sq_store *store);
/* Learns what has been added to the files. */
void sq_store_read(sq_store *store);
/* Appends the entries that are in no file. It may learn, too. */
seqtune_status sq_store_write(sq_store *store, seqtune_error *error);
