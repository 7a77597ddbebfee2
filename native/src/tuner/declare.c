/* A model with no training, from a kernel's text or from a C program's structs. */
#include "tuner/declare.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/checksum.h"

#define MARK "seqtune declared\t"
#define VERSION 1
#define HEAD_BYTES 32 /* with its NUL */

static size_t write_head(char *to, sq_span kernel) {
    return (size_t)snprintf(to, HEAD_BYTES, MARK "%d\t%08" PRIx32 "\n", VERSION,
                            sq_crc32(0, kernel));
}

bool sq_is_declared(sq_span file) {
    return file.length >= strlen(MARK) && !memcmp(file.data, MARK, strlen(MARK));
}

seqtune_status sq_declared_open(sq_span file, sq_span *kernel, seqtune_error *error) {
    *kernel = (sq_span){file.data + strlen(MARK), file.length - strlen(MARK)};
    sq_span fields = sq_span_take(kernel, '\n');
    int64_t version;
    if (sq_span_integer(sq_span_take(&fields, '\t'), &version) && version > VERSION)
        return sq_fail(error, SEQTUNE_NEWER_FORMAT,
                       "the declared model has format version %" PRId64 ", which is newer than "
                       "this library's %d. Upgrade seqtune",
                       version, VERSION);
    char head[HEAD_BYTES];
    size_t length = write_head(head, *kernel);
    if (length + kernel->length == file.length && !memcmp(head, file.data, length))
        return SEQTUNE_OK;
    return sq_fail(error, SEQTUNE_BAD_MODEL,
                   "the declared model is cut short or damaged, or it was edited or its line ends "
                   "changed: its checksum does not match. Declare it again");
}

seqtune_status sq_model_declare_text(const char *kernel, seqtune_model **out,
                                     seqtune_error *error) {
    sq_span text = sq_span_of(kernel);
    char *file = malloc(HEAD_BYTES + text.length);
    if (!file) return sq_no_memory(error);
    size_t head = write_head(file, text);
    memcpy(file + head, text.data, text.length);
    seqtune_status status = seqtune_model_load_memory(file, head + text.length, NULL, out, error);
    free(file);
    return status;
}

static bool is_one_field(const char *text) {
    while (text && (unsigned char)*text >= ' ') text++;
    return text && !*text;
}

static bool are_fields(const char *const *texts, size_t count) {
    for (size_t at = 0; at < count; at++)
        if (!texts || !is_one_field(texts[at])) return false;
    return true;
}

static seqtune_status check_tunable(const seqtune_tunable *tunable, seqtune_error *error) {
    if (!tunable->count || !tunable->values == !tunable->labels ||
        (tunable->labels && !are_fields(tunable->labels, tunable->count)))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "%.80s needs either values or labels, at least one, each on one line",
                       tunable->name);
    for (size_t at = 0; at < tunable->count; at++)
        for (size_t other = 0; other < at; other++)
            if (tunable->labels ? !strcmp(tunable->labels[at], tunable->labels[other])
                                : tunable->values[at] == tunable->values[other])
                return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "%.80s has its value number %zu twice",
                               tunable->name, other);
    return SEQTUNE_OK;
}

/* Labels are numbered over all tunables, in the order in which they first appear. */
typedef struct subject {
    const seqtune_declaration *kernel;
    const char **labels;
    int label_count;
} subject;

static size_t count_of(const char *const *texts, size_t most) {
    size_t count = 0;
    while (count < most && texts[count]) count++;
    return count;
}

static const char *const ROLES[] = {"parallel", "reduction", "whole"};
static const char *const ACCESSES[] = {"in", "out", "inout"};

static bool is_one_of(const char *text, const char *const choices[3]) {
    return text && sq_span_among(sq_span_of(text), choices, 3) < 3;
}

static seqtune_status check_tiling(const seqtune_tiling *t, seqtune_error *error) {
    if (t->size < sizeof *t || !t->loops || !t->arrays || !is_one_field(t->flops) ||
        !is_one_field(t->element_bytes) || !are_fields(t->keys, t->key_count) ||
        !are_fields(t->values, t->key_count))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "a tiling needs SEQTUNE_TILING_INIT, loops, arrays, and one line each for "
                       "flops, element_bytes and every key and value");
    for (const seqtune_loop *loop = t->loops; loop < t->loops + t->loop_count; loop++)
        if (!is_one_field(loop->name) || !is_one_field(loop->extent) ||
            !is_one_of(loop->role, ROLES) ||
            !are_fields(loop->blocks, count_of(loop->blocks, SEQTUNE_MAX_TILES)))
            return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                           "loops[%td] needs a name and an extent, each on one line like its "
                           "blocks, and the role \"parallel\", \"reduction\" or \"whole\"",
                           loop - t->loops);
    for (const seqtune_array *array = t->arrays; array < t->arrays + t->array_count; array++)
        if (!is_one_field(array->name) || !is_one_of(array->access, ACCESSES) || !array->shape[0] ||
            !are_fields(array->shape, count_of(array->shape, SEQTUNE_MAX_RANK)))
            return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                           "arrays[%td] needs a name and a shape, each entry on one line, and the "
                           "access \"in\", \"out\" or \"inout\"",
                           array - t->arrays);
    return SEQTUNE_OK;
}

/* The nest is a tree kernel inside one line, with a record separator after each of its own. */
static void write_tiling(sq_writer *writer, const char *name, const seqtune_tiling *t) {
    const seqtune_loop *end = t->loops + t->loop_count;
    sq_write(writer, "element_bytes\t%s\ntiling\tname\t%s\036task\t%s\036", t->element_bytes, name,
             name);
    for (const seqtune_loop *loop = t->loops; loop < end; loop++) {
        sq_write(writer, "size\t%s\036", loop->name);
        if (strcmp(loop->role, "whole"))
            sq_write(writer, "tunable\t%s_block\tintegers\036loop\t%s_loop\t%s\t%s\036", loop->name,
                     loop->name, loop->name, loop->role);
    }
    sq_write(writer, "flops\t%s\036element_bytes\t%s\036", t->flops, t->element_bytes);
    for (const seqtune_array *array = t->arrays; array < t->arrays + t->array_count; array++) {
        sq_write(writer, "array\t%s\t%s", array->name, array->access);
        for (size_t axis = 0; axis < count_of(array->shape, SEQTUNE_MAX_RANK); axis++)
            sq_write(writer, "\t%s", array->shape[axis]);
        sq_write(writer, "\036");
    }
    sq_write(writer, "\n");
    for (const seqtune_loop *loop = t->loops; loop < end; loop++)
        sq_write(writer, "tiling.size\t%s\t%s\n", loop->name, loop->extent);
    for (size_t depth = 0; depth < SEQTUNE_MAX_TILES; depth++)
        for (const seqtune_loop *loop = t->loops; loop < end; loop++)
            if (depth < count_of(loop->blocks, SEQTUNE_MAX_TILES))
                sq_write(writer, "tiling.block\t%zu\t%s\t%s\n", depth, loop->name,
                         loop->blocks[depth]);
    for (size_t at = 0; at < t->key_count; at++)
        sq_write(writer, "tiling.key\t%s\t%s\n", t->keys[at], t->values[at]);
}

static void write_kernel(sq_writer *writer, const subject *s) {
    const seqtune_declaration *k = s->kernel;
    const seqtune_tunable *end = k->tunables + k->tunable_count;
    sq_write(writer, "name\t%s\n", k->name);
    for (int at = 0; at < s->label_count; at++) sq_write(writer, "label\t%s\n", s->labels[at]);
    for (size_t at = 0; at < k->size_count; at++) sq_write(writer, "size\t%s\n", k->sizes[at]);
    for (const seqtune_tunable *each = k->tunables; each < end; each++)
        sq_write(writer, "tunable\t%s\t%s\n", each->name, each->labels ? "labels" : "integers");
    for (const seqtune_tunable *each = k->tunables; each < end; each++) {
        sq_write(writer, "values\t%s", each->name);
        for (size_t at = 0; at < each->count; at++)
            sq_write(writer, "\t%" PRId64,
                     each->labels
                         ? sq_span_among(sq_span_of(each->labels[at]), s->labels, s->label_count)
                         : each->values[at]);
        sq_write(writer, "\n");
    }
    for (size_t at = 0; at < k->constraint_count; at++)
        sq_write(writer, "constraint\t%s\n", k->constraints[at]);
    if (k->tiling) write_tiling(writer, k->name, k->tiling);
}

static seqtune_status declare(subject *s, seqtune_model **out, seqtune_error *error) {
    const seqtune_declaration *k = s->kernel;
    for (const seqtune_tunable *each = k->tunables; each < k->tunables + k->tunable_count; each++) {
        if (!is_one_field(each->name))
            return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                           "a tunable's name is NULL, or not one line");
        SQ_TRY(check_tunable(each, error));
        for (size_t at = 0; each->labels && at < each->count; at++) {
            int number = sq_span_among(sq_span_of(each->labels[at]), s->labels, s->label_count);
            if (number == SQ_MAX_LABELS)
                return sq_fail(error, SEQTUNE_PAST_LIMIT, "a kernel may have at most %d labels",
                               SQ_MAX_LABELS);
            if (number == s->label_count) s->labels[s->label_count++] = each->labels[at];
        }
    }
    sq_writer counter = {0};
    write_kernel(&counter, s);
    char *text = malloc(counter.length + 1);
    if (!text) return sq_no_memory(error);
    write_kernel(&(sq_writer){text, counter.length + 1, 0}, s);
    seqtune_status status = sq_model_declare_text(text, out, error);
    free(text);
    return status;
}

seqtune_status seqtune_model_declare(const seqtune_declaration *given, seqtune_model **out,
                                     seqtune_error *error) {
    size_t first_size = offsetof(seqtune_declaration, tiling); /* what older programs pass */
    seqtune_declaration whole = SEQTUNE_DECLARATION_INIT, *kernel = &whole;
    if (given && given->size >= first_size)
        memcpy(kernel, given, given->size < sizeof whole ? first_size : sizeof whole);
    if (!out || !kernel->tunables)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "a declaration needs SEQTUNE_DECLARATION_INIT, tunables and an `out`");
    if (!is_one_field(kernel->name) || !are_fields(kernel->sizes, kernel->size_count) ||
        !are_fields(kernel->constraints, kernel->constraint_count))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "the name, a size or a constraint is NULL, or not one line");
    if (kernel->tiling) SQ_TRY(check_tiling(kernel->tiling, error));
    subject s = {kernel, calloc(SQ_MAX_LABELS, sizeof *s.labels), 0};
    seqtune_status status = s.labels ? declare(&s, out, error) : sq_no_memory(error);
    free(s.labels);
    return status;
}
