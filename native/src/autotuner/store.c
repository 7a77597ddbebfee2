#define _GNU_SOURCE
#include "autotuner/store.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "autotuner/fields.h"

#define BATCH_LINES 256 /* in one write, which is all the work that a full disk wastes */
#define ATTEMPTS 4      /* at a batch that other writers spoil */
#define TIME_LINE_BYTES 64

seqtune_status sq_store_init(sq_store *store, sq_history *history, sq_owner *owner,
                             const char *const *folders, size_t count, seqtune_error *error) {
    store->history = history, store->owner = owner;
    store->problem.size = sizeof store->problem;
    SQ_TRY(sq_folders_init(&store->folders, folders, count, error));
    if (!(count = store->folders.count)) return SEQTUNE_OK;
    if (!(store->files = calloc(count, sizeof *store->files))) return sq_no_memory(error);
    for (size_t at = 0; at < count; at++) {
        char *path = sq_path_join(store->folders.paths[at], sq_span_of(owner->shared_name));
        if (!(store->files[at].path = path)) return sq_no_memory(error);
    }
    return SEQTUNE_OK;
}

void sq_store_free(sq_store *store) {
    for (size_t at = 0; store->files && at < store->folders.count; at++)
        free(store->files[at].path);
    free(store->files);
    sq_folders_free(&store->folders);
}

static sq_store_file *written_file(const sq_store *store) {
    return &store->files[store->folders.count - 1];
}

/* ---- Problems ---- */

static void report(sq_store *store, const seqtune_error *problem) {
    if (atomic_load(&store->has_problem)) return;
    store->problem = *problem;
    atomic_store(&store->has_problem, true);
}

static void report_damage(sq_store *store, const sq_store_file *file, size_t lines) {
    seqtune_error problem = SEQTUNE_ERROR_INIT;
    sq_error_write(&problem, "the store %.400s is damaged: %zu %s passed over", file->path, lines,
                   lines == 1 ? "line is" : "lines are");
    report(store, &problem);
}

static const char *cause(int failure) {
    return failure == SQ_NOT_A_FILE ? "it is not a file" : strerror(failure);
}

/* ---- Reading ---- */

typedef struct reading {
    sq_store *store;
    const sq_store_file *file;
} reading;

static bool has_line(sq_span text, sq_span wanted) {
    while (text.length) {
        sq_span line = sq_line_take(&text);
        if (line.length == wanted.length && !memcmp(line.data, wanted.data, line.length))
            return true;
    }
    return false;
}

static bool learn(void *context, sq_span lines) {
    sq_store *store = ((reading *)context)->store;
    const sq_store_file *file = ((reading *)context)->file;
    if (file == written_file(store) && !(store->has_head && file->offset)) {
        sq_span head = sq_span_of(store->owner->head);
        store->has_head = has_line(lines, sq_line_take(&head));
    }
    bool was_saved = store->saved == store->history->entry_count;
    seqtune_merge_counts counts = {0};
    seqtune_status status = sq_lines_merge(store->history, store->owner, lines, &counts, NULL);
    if (was_saved) store->saved = store->history->entry_count;
    if (counts.damaged) report_damage(store, file, counts.damaged);
    return status == SEQTUNE_OK;
}

static void read_file(sq_store *store, sq_store_file *file) {
    int descriptor, failure = sq_store_file_open(file->path, false, &descriptor);
    if (!failure) {
        failure = sq_store_file_read(file, descriptor, learn, &(reading){store, file});
        sq_store_file_close(descriptor);
    }
    if (!failure || failure == ENOENT) return;
    seqtune_error problem = SEQTUNE_ERROR_INIT;
    sq_error_write(&problem, "the store %.400s cannot be read (%s), so tuning goes on without it",
                   file->path, cause(failure));
    report(store, &problem);
}

void sq_store_read(sq_store *store) {
    for (size_t at = 0; at < store->folders.count; at++)
        if (sq_store_file_has_news(&store->files[at])) read_file(store, &store->files[at]);
}

/* KERNEL-OWNER.seqtune, for this kernel and any owner. */
static bool is_of_kernel(const sq_owner *owner, const char *name) {
    size_t length = strlen(owner->file_name), end = length - strlen(SQ_STORE_EXTENSION);
    return strlen(name) == length && !memcmp(name, owner->file_name, end - SQ_OWNER_DIGITS) &&
           !strcmp(name + end, SQ_STORE_EXTENSION);
}

/* The part that is compared is hardly longer in a head that agrees than in our own. */
static bool starts_with_equal_head(const sq_owner *owner, const char *path) {
    size_t capacity = 2 * strlen(owner->head);
    char *buffer = malloc(capacity);
    int descriptor;
    bool agrees = false;
    if (buffer && !sq_store_file_open(path, false, &descriptor)) {
        sq_span start = sq_store_file_start(descriptor, buffer, capacity);
        agrees = sq_owner_agrees(owner, sq_line_take(&start));
        sq_store_file_close(descriptor);
    }
    free(buffer);
    return agrees;
}

/* The owner's own file is read by its name, so its head need not be whole. */
static void import_file(sq_store *store, const char *folder, const char *name) {
    sq_store_file file = {.path = sq_path_join(folder, sq_span_of(name))};
    bool is_own = !strcmp(name, store->owner->file_name);
    if (file.path && (is_own || starts_with_equal_head(store->owner, file.path)))
        read_file(store, &file);
    free(file.path);
}

void sq_store_import(sq_store *store) {
    for (size_t at = 0; at < store->folders.count; at++) {
        const char *path = store->folders.paths[at];
        DIR *folder = opendir(path);
        if (!folder) continue;
        for (struct dirent *entry; (entry = readdir(folder));)
            if (is_of_kernel(store->owner, entry->d_name)) import_file(store, path, entry->d_name);
        closedir(folder);
    }
}

/* ---- Writing ---- */

static int64_t microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Of the entries from `saved` to `end`. One that must not outlast the process has no line. */
static size_t bytes_up_to(const sq_store *store, size_t end) {
    size_t needed;
    sq_lines_write(store->history, store->owner, store->saved + 1, end + 1, NULL, 0, &needed, NULL);
    return needed - 1;
}

/* The entries from `saved` to `end`, after what the file still lacks from this autotuner. */
static int append_batch(sq_store *store, int descriptor, size_t end) {
    size_t first = store->saved, needed = bytes_up_to(store, end) + 1;
    const char *head = store->has_head ? "" : store->owner->head;
    size_t capacity = strlen(head) + TIME_LINE_BYTES + needed;
    sq_writer out = {malloc(capacity), capacity, 0};
    if (!out.data) return ENOMEM;
    sq_write(&out, "%s", head);
    if (!store->has_time || *head) sq_owner_write_time(&out, store->owner, microseconds_now());
    sq_lines_write(store->history, store->owner, first + 1, end + 1, out.data + out.length, needed,
                   NULL, NULL);
    int failure = sq_store_file_append(written_file(store), descriptor, sq_span_of(out.data));
    if (!failure) store->has_head = store->has_time = true;
    free(out.data);
    return failure;
}

/* What is read on the way is in the file already, and comes after `end`. */
static int append_entries(sq_store *store, int descriptor) {
    sq_store_file *file = written_file(store);
    size_t end = store->history->entry_count;
    for (int attempts = 0; store->saved < end;) {
        int failure = sq_store_file_read(file, descriptor, learn, &(reading){store, file});
        if (failure) return failure;
        if (file->ending == SQ_CUT && !file->lock_is_stuck) report_damage(store, file, 1);
        if (file->was_replaced) store->saved = 0, end = store->history->entry_count;
        file->was_replaced = false;
        size_t next = end - store->saved > BATCH_LINES ? store->saved + BATCH_LINES : end;
        failure = append_batch(store, descriptor, next);
        if (!failure)
            store->saved = next;
        else if (failure != EAGAIN || ++attempts == ATTEMPTS)
            return failure;
    }
    store->saved = store->history->entry_count;
    return 0;
}

static int write_file(sq_store *store) {
    sq_store_file *file = written_file(store);
    int descriptor, failure = sq_store_file_open(file->path, true, &descriptor);
    if (failure == ENOENT) {
        failure = sq_folder_make(store->folders.paths[store->folders.count - 1]);
        if (!failure) failure = sq_store_file_open(file->path, true, &descriptor);
    }
    if (failure) return failure;
    sq_store_file_lock(file, descriptor);
    failure = append_entries(store, descriptor);
    sq_store_file_close(descriptor);
    return failure;
}

seqtune_status sq_store_write(sq_store *store, seqtune_error *error) {
    if (!store->folders.count) return SEQTUNE_OK;
    size_t end = store->history->entry_count;
    while (store->saved < end && !bytes_up_to(store, store->saved + 1)) store->saved++;
    if (store->saved == end) return SEQTUNE_OK;
    const char *path = written_file(store)->path;
    bool is_placed = *path == '/';
    int failure = is_placed ? write_file(store) : ENOENT;
    if (!failure) return SEQTUNE_OK;
    seqtune_error problem = SEQTUNE_ERROR_INIT;
    sq_error_write(&problem,
                   "the store %.400s cannot be written (%s), so new timings stay in memory until "
                   "it can",
                   path, !is_placed && *path == '~' ? "HOME is not set" : cause(failure));
    report(store, &problem);
    return sq_fail(error, SEQTUNE_UNWRITABLE, "%s", problem.message);
}
