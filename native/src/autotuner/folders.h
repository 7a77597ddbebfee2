/* The folders of a store, as a program or its environment names them. */
#pragma once

#include "base/text.h"

typedef struct sq_folders {
    char **paths; /* absolute, unless `~` or the working folder could not be found */
    size_t count;
} sq_folders;

/* `folders` starts zeroed, and is freed after a failure too. `given` is NULL for SEQTUNE_STORE. */
seqtune_status sq_folders_init(sq_folders *folders, const char *const *given, size_t count,
                               seqtune_error *error);
void sq_folders_free(sq_folders *folders);

/* A variable's value; "" if it is unset, or if the program runs with another user's rights. */
sq_span sq_environment(const char *name);
/* A new text, or NULL. */
char *sq_path_join(const char *folder, sq_span name);
/* Makes the folder and those above it. Gives 0, or an errno. */
int sq_folder_make(const char *path);
