#define _GNU_SOURCE
#include "autotuner/folders.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

sq_span sq_environment(const char *name) {
    const char *value = getuid() == geteuid() && getgid() == getegid() ? getenv(name) : NULL;
    return sq_span_of(value ? value : "");
}

char *sq_path_join(const char *folder, sq_span name) {
    size_t length = strlen(folder), bytes = length + name.length + 2;
    bool needs_slash = length && folder[length - 1] != '/' && name.length && name.data[0] != '/';
    char *path = malloc(bytes);
    if (path)
        sq_write(&(sq_writer){path, bytes, 0}, "%s%s%.*s", folder, needs_slash ? "/" : "",
                 (int)name.length, name.data);
    return path;
}

/* Absolute, so that it stays the same folder after a change of directory. */
static char *resolve(sq_span given) {
    if (given.data[0] == '~' && (given.length == 1 || given.data[1] == '/')) {
        sq_span home = sq_environment("HOME"), rest = {given.data + 1, given.length - 1};
        return home.length ? sq_path_join(home.data, rest) : sq_path_join("", given);
    }
    char *current = given.data[0] == '/' ? NULL : getcwd(NULL, 0);
    char *path = sq_path_join(current ? current : "", given);
    free(current);
    return path;
}

static seqtune_status add(sq_folders *folders, sq_span given, seqtune_error *error) {
    char **grown = realloc(folders->paths, (folders->count + 1) * sizeof *grown);
    if (grown) folders->paths = grown;
    if (!grown || !(grown[folders->count] = resolve(given))) return sq_no_memory(error);
    folders->count++;
    return SEQTUNE_OK;
}

seqtune_status sq_folders_init(sq_folders *folders, const char *const *given, size_t count,
                               seqtune_error *error) {
    if (!given && count) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "`folders` is NULL");
    for (size_t at = 0; at < count; at++) {
        if (!given[at] || !*given[at])
            return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the store's folder %zu has no name", at);
        SQ_TRY(add(folders, sq_span_of(given[at]), error));
    }
    for (sq_span rest = given ? sq_span_of("") : sq_environment("SEQTUNE_STORE"); rest.length;) {
        sq_span folder = sq_span_take(&rest, ':');
        if (folder.length) SQ_TRY(add(folders, folder, error));
    }
    return SEQTUNE_OK;
}

void sq_folders_free(sq_folders *folders) {
    for (size_t at = 0; at < folders->count; at++) free(folders->paths[at]);
    free(folders->paths);
}

int sq_folder_make(const char *path) {
    char *part = sq_path_join(path, sq_span_of("/"));
    if (!part) return ENOMEM;
    int failure = 0; /* the first one since a folder that is there */
    for (char *slash = part; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (!mkdir(part, 0777) || errno == EEXIST)
            failure = 0;
        else if (!failure)
            failure = errno;
        *slash = '/';
    }
    free(part);
    return failure;
}
