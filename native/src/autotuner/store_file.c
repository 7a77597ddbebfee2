#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include "autotuner/store_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "autotuner/fields.h"
#include "autotuner/lock.h"

/* A holder that takes longer has been stopped. Appends are atomic without the lock on all but NFS,
 * where one takes milliseconds. */
#define LOCK_SECONDS 0.25

static void start_again(sq_store_file *file) {
    *file = (sq_store_file){file->path, .was_replaced = file->was_replaced || file->offset};
}

bool sq_store_file_has_news(sq_store_file *file) {
    struct stat status;
    if (!stat(file->path, &status))
        return status.st_ino != file->inode || status.st_size != file->length ||
               status.st_mtime != file->changed;
    if (errno != ENOENT) return true; /* opening it will say what is wrong */
    start_again(file);
    return false;
}

/* Without O_NONBLOCK, a pipe of this name would keep `open` waiting. */
int sq_store_file_open(const char *path, bool to_append, int *descriptor) {
    int access = to_append ? O_RDWR | O_APPEND | O_CREAT : O_RDONLY;
    *descriptor = open(path, access | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (*descriptor < 0) return errno;
    struct stat status;
    if (!fstat(*descriptor, &status) && S_ISREG(status.st_mode)) return 0;
    close(*descriptor);
    return SQ_NOT_A_FILE;
}

void sq_store_file_lock(sq_store_file *file, int descriptor) {
    double seconds = file->lock_is_stuck ? 0 : LOCK_SECONDS;
    sq_wait wait = {0};
    do file->lock_is_stuck = flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
    while (file->lock_is_stuck && sq_wait_more(&wait, seconds));
}

/* A child that was spawned meanwhile may share the descriptor, so closing would not unlock it. */
void sq_store_file_close(int descriptor) {
    flock(descriptor, LOCK_UN);
    close(descriptor);
}

/* Reads until `*length` bytes or the file's end, and says how many it got. */
static int read_at(int descriptor, int64_t offset, char *bytes, size_t *length) {
    size_t wanted = *length;
    ssize_t count = 1;
    for (*length = 0; count && *length < wanted; *length += (size_t)count)
        if ((count = pread(descriptor, bytes + *length, wanted - *length,
                           offset + (int64_t)*length)) < 0)
            return errno;
    return 0;
}

sq_span sq_store_file_start(int descriptor, char *buffer, size_t capacity) {
    int failure = read_at(descriptor, 0, buffer, &capacity);
    return (sq_span){buffer, failure ? 0 : capacity};
}

static bool is_same_file(const sq_store_file *file, int descriptor) {
    char last[sizeof file->last] = {0};
    size_t wanted = file->offset < (int64_t)sizeof last ? (size_t)file->offset : sizeof last;
    size_t length = wanted;
    return !read_at(descriptor, file->offset - (int64_t)wanted, last + sizeof last - wanted,
                    &length) &&
           length == wanted && !memcmp(last, file->last, sizeof last);
}

static void advance(sq_store_file *file, sq_span lines) {
    size_t room = sizeof file->last, taken = lines.length < room ? lines.length : room;
    memmove(file->last, file->last + taken, room - taken);
    memcpy(file->last + room - taken, lines.data + lines.length - taken, taken);
    file->offset += (int64_t)lines.length;
}

/* A last line with no end is being written, or was cut; or an editor dropped its line feed. */
static int hand_over(sq_store_file *file, sq_span text, sq_line_reader *reader, void *context) {
    sq_span ended = text;
    while (ended.length && ended.data[ended.length - 1] != '\n') ended.length--;
    sq_span rest = {text.data + ended.length, text.length - ended.length};
    sq_span last = sq_line_take(&rest);
    bool is_whole = sq_line_is_whole(&last);
    if (!reader(context, is_whole ? text : ended)) return ENOMEM;
    file->ending = ended.length == text.length ? SQ_ENDED : is_whole ? SQ_WHOLE : SQ_CUT;
    file->length = file->offset + (int64_t)text.length;
    advance(file, ended);
    return 0;
}

int sq_store_file_read(sq_store_file *file, int descriptor, sq_line_reader *reader, void *context) {
    struct stat status;
    if (fstat(descriptor, &status)) return errno;
    if (status.st_size > SQ_MAX_STORE_BYTES) return EFBIG;
    if (status.st_size < file->offset || !is_same_file(file, descriptor)) start_again(file);
    size_t length = (size_t)(status.st_size - file->offset);
    char *text = malloc(length + 1);
    int failure = text ? read_at(descriptor, file->offset, text, &length) : ENOMEM;
    if (!failure) failure = hand_over(file, (sq_span){text, length}, reader, context);
    if (!failure) file->inode = status.st_ino, file->changed = status.st_mtime;
    free(text);
    return failure;
}

/* Past RLIMIT_FSIZE, a write would kill the program. The margin is for writers with no lock. */
static bool has_room(const sq_store_file *file, size_t bytes) {
    struct rlimit limit;
    uint64_t length = (uint64_t)file->length + bytes;
    return length <= SQ_MAX_STORE_BYTES - SQ_MAX_STORE_BYTES / 16 &&
           (getrlimit(RLIMIT_FSIZE, &limit) || length <= limit.rlim_cur);
}

/* Never the rest of a short write: another process's lines may come before it. */
static int write_once(int descriptor, sq_span text) {
    ssize_t count = write(descriptor, text.data, text.length);
    return count < 0 ? errno : (size_t)count < text.length ? ENOSPC : 0;
}

int sq_store_file_append(sq_store_file *file, int descriptor, sq_span lines) {
    if (!has_room(file, lines.length + sizeof SQ_CUT_MARK)) return EFBIG;
    sq_span end = sq_span_of(file->ending == SQ_CUT ? SQ_CUT_MARK "\n" : "\n");
    int failure = file->ending == SQ_ENDED ? 0 : write_once(descriptor, end);
    if (failure || (failure = write_once(descriptor, lines))) return failure;
    int64_t start = lseek(descriptor, 0, SEEK_CUR) - (int64_t)lines.length;
    if (start == file->offset) { /* nothing came between, so there is nothing to read */
        advance(file, lines);
        file->length = file->offset;
        return 0;
    }
    char before = '\n';
    if (start > 0) read_at(descriptor, start - 1, &before, &(size_t){1});
    return before == '\n' ? 0 : EAGAIN;
}
