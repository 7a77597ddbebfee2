/* A file that processes append lines to, and how far this one has read it.
 *
 * Nothing is ever cut off or rewritten, so readers take no lock, and a writer can do without one.
 * Functions that give an int give 0, or an errno. */
#pragma once

#include "base/text.h"

#define SQ_MAX_STORE_BYTES (256 << 20) /* several times what one autotuner can hold */
#define SQ_NOT_A_FILE (-1)             /* in the place of an errno */

/* The last line has its line feed, or lacks only that, or lacks more. */
typedef enum sq_ending { SQ_ENDED, SQ_WHOLE, SQ_CUT } sq_ending;

typedef struct sq_store_file {
    char *path;
    uint64_t inode;
    int64_t length, changed; /* at the last look; `changed` in seconds */
    int64_t offset;          /* the end of the last line that was read or written */
    char last[16];           /* the bytes before `offset`, to tell if the file is still the same */
    sq_ending ending;
    bool was_replaced;  /* or deleted. Whoever acts on that clears it. */
    bool lock_is_stuck; /* the last wait for its lock was in vain */
} sq_store_file;

/* Gets whole lines. False if it has no memory, and so wants them again. */
typedef bool sq_line_reader(void *context, sq_span lines);

/* False for a file that is missing, or is as it was last seen. */
bool sq_store_file_has_news(sq_store_file *file);
int sq_store_file_open(const char *path, bool to_append, int *descriptor);
/* Waits for other writers, but not for long. sq_store_file_close releases the lock. */
void sq_store_file_lock(sq_store_file *file, int descriptor);
void sq_store_file_close(int descriptor);

/* Hands the lines that are new to `reader`. */
int sq_store_file_read(sq_store_file *file, int descriptor, sq_line_reader *reader, void *context);
/* Call it after a read. EAGAIN if another writer came between and left the lines spoilt. */
int sq_store_file_append(sq_store_file *file, int descriptor, sq_span lines);
/* Gives the start of the file, or nothing. */
sq_span sq_store_file_start(int descriptor, char *buffer, size_t capacity);
