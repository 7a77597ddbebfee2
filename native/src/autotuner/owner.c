#include "autotuner/owner.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "autotuner/fields.h"

#define FORMAT 2
#define HEAD "seqtune-store"
#define TIME "written"
#define CODE_FIELDS 4 /* of a head: from the kernel to the tunables */

/* The files that one version of a kernel has on one machine, however many variants it meets. More
 * than one, since an autotuner reads past the lines of all that share its file. */
#define SHARED_FILES 16
/* A driver or a kernel keeps a share of memory that changes from boot to boot, by megabytes. Sizes
 * that are sold differ by a tenth or more. Caches and scratchpads are reported exactly. */
#define MEMORY_TOLERANCE 32 /* one part in so many */
#define LEAST_INEXACT_BYTES (16 << 20)
#define MAX_EQUALS 4096

/* ---- Its own names ---- */

typedef struct facts {
    const seqtune_tuner *tuner;
    const char *version, *machine_name, *hash;
    sq_levels levels;
    char *machine; /* `levels` as TOML */
    bool has_variant;
} facts;

static seqtune_status new_text(void (*write)(sq_writer *, const void *), const facts *subject,
                               char **text, seqtune_error *error) {
    size_t needed;
    sq_write_text(write, subject, NULL, 0, &needed, NULL);
    free(*text);
    if (!(*text = malloc(needed))) return sq_no_memory(error);
    return sq_write_text(write, subject, *text, needed, NULL, error);
}

static void write_texts(sq_writer *out, const char *const *texts, int count) {
    sq_write(out, " ");
    for (int at = 0; at < count; at++) {
        if (at) sq_write(out, ",");
        sq_field_write(out, sq_span_of(texts[at]));
    }
}

static void write_machine(sq_writer *out, const void *subject) {
    sq_levels_write_toml(out, "", &((const facts *)subject)->levels);
}

/* A kernel's values, constraints and model are not part of it, so a store outlives a longer list of
 * values, and serves the model that is trained from it. */
static void write_identity(sq_writer *out, const void *subject) {
    const facts *known = subject;
    const sq_kernel *kernel = &known->tuner->model->kernel;
    const char *names[SQ_MAX_VARIANTS], *values[SQ_MAX_VARIANTS], *machine = known->machine;
    for (int at = 0; at < kernel->variant_count; at++) {
        names[at] = kernel->variants[at].name;
        values[at] = seqtune_tuner_variant(known->tuner, (size_t)at);
    }
    write_texts(out, &kernel->name, 1);
    write_texts(out, &known->version, 1);
    write_texts(out, kernel->sizes, kernel->size_count);
    write_texts(out, kernel->tunables, kernel->tunable_count);
    write_texts(out, names, known->has_variant ? kernel->variant_count : 0);
    write_texts(out, values, known->has_variant ? kernel->variant_count : 0);
    write_texts(out, &machine, 1);
}

static void write_head(sq_writer *out, const void *subject) {
    const facts *known = subject;
    sq_write(out, "%s " HEAD " %d", known->hash, FORMAT);
    write_identity(out, known);
    write_texts(out, &known->machine_name, 1);
    sq_write(out, " ");
    sq_field_write(out, known->tuner->model->kernel_text);
    if (*known->levels.architecture)
        write_texts(out, &(const char *){known->levels.architecture}, 1);
    sq_line_end(out, 0);
}

static uint64_t fnv1a(uint64_t hash, const char *text) {
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x100000001b3u;
    return hash;
}

/* Also sets `machine`. The hash starts with "1" in every format, so an owner keeps its hash. */
static seqtune_status hash_identity(facts *known, uint64_t *hash, seqtune_error *error) {
    char *identity = NULL;
    SQ_TRY(new_text(write_machine, known, &known->machine, error));
    SQ_TRY(new_text(write_identity, known, &identity, error));
    *hash = fnv1a(fnv1a(0xcbf29ce484222325u, "1"), identity);
    free(identity);
    return SEQTUNE_OK;
}

static void name_file(char *name, const char *kernel, uint64_t hash, const char *suffix) {
    snprintf(name, SQ_FILE_NAME_BYTES, "%.64s-%016" PRIx64 "%s" SQ_STORE_EXTENSION, kernel, hash,
             suffix);
    for (char *at = name; *at; at++) /* a model's file may name its kernel anything */
        if (*at == '/' || *at == '\\' || !sq_field_is_plain((unsigned char)*at)) *at = '_';
}

static seqtune_status add_equal(sq_owner *owner, uint64_t hash, seqtune_error *error) {
    uint64_t *grown = realloc(owner->equals, (owner->equal_count + 1) * sizeof *grown);
    if (!grown) return sq_no_memory(error);
    owner->equals = grown;
    owner->equals[owner->equal_count++] = hash;
    return SEQTUNE_OK;
}

/* The shared file's name leaves out every capacity, since no rounding keeps all close ones
 * together. */
static seqtune_status name_owner(sq_owner *owner, facts *known, seqtune_error *error) {
    const sq_kernel *kernel = &known->tuner->model->kernel;
    uint64_t shared, own, variant = 0;
    for (int at = 0; at < known->levels.count; at++) known->levels.at[at].bytes = SEQTUNE_UNKNOWN;
    SQ_TRY(hash_identity(known, &shared, error));
    for (int at = 0; at < kernel->variant_count; at++) {
        variant = fnv1a(variant, seqtune_tuner_variant(known->tuner, (size_t)at));
        if (kernel->variants[at].values.count > 1 && !known->tuner->variant_choices[at])
            owner->defaults |= 1u << at;
    }
    char suffix[4];
    snprintf(suffix, sizeof suffix, "-%x", (unsigned)(variant % SHARED_FILES));
    name_file(owner->shared_name, kernel->name, shared, suffix);

    known->levels = known->tuner->machine, known->has_variant = true;
    SQ_TRY(hash_identity(known, &own, error));
    snprintf(owner->hash, sizeof owner->hash, "%016" PRIx64, own);
    name_file(owner->file_name, kernel->name, own, "");
    SQ_TRY(add_equal(owner, own, error));
    return new_text(write_head, known, &owner->head, error);
}

seqtune_status sq_owner_init(sq_owner *owner, const seqtune_tuner *tuner, const char *version,
                             const char *machine_name, seqtune_error *error) {
    facts known = {tuner, version, machine_name, owner->hash, .levels = tuner->machine};
    seqtune_status status = name_owner(owner, &known, error);
    free(known.machine);
    return status;
}

void sq_owner_free(sq_owner *owner) {
    free(owner->head);
    free(owner->equals);
}

void sq_owner_write_time(sq_writer *out, const sq_owner *owner, int64_t microseconds) {
    size_t start = out->length;
    sq_write(out, "%s " TIME " %" PRId64, owner->hash, microseconds);
    sq_line_end(out, start);
}

/* ---- Other owners ---- */

static bool are_equal(sq_span a, sq_span b) {
    return a.length == b.length && (!a.length || !memcmp(a.data, b.data, a.length));
}

static bool capacities_agree(sq_span a, sq_span b) {
    int64_t x, y;
    if (!sq_span_integer(a, &x) || !sq_span_integer(b, &y) || x < 1 || y < 1) return false;
    int64_t most = x > y ? x : y, least = x > y ? y : x;
    return most >= LEAST_INEXACT_BYTES && most - least <= most / MEMORY_TOLERANCE;
}

/* Both are escaped TOML, in which a capacity is "%0Abytes%20=%20" and digits. */
static bool machines_agree(sq_span a, sq_span b) {
    static const char *const KEY[] = {"0Abytes", "20="};
    size_t matched = 0;
    while (a.length && b.length) {
        sq_span x = sq_span_take(&a, '%'), y = sq_span_take(&b, '%');
        bool is_capacity = matched == 2 && x.length > 2 && y.length > 2;
        if (!are_equal(x, y) &&
            !(is_capacity && capacities_agree((sq_span){x.data + 2, x.length - 2},
                                              (sq_span){y.data + 2, y.length - 2})))
            return false;
        matched = matched < 2 && sq_span_is(x, KEY[matched]) ? matched + 1 : 0;
    }
    return !a.length && !b.length;
}

/* Takes what comes before the kernel's name. Gives the format, or 0 if it is no head that we read.
 */
static int64_t open_head(sq_span *line) {
    int64_t format;
    sq_span_take(line, ' ');
    bool is_head = sq_span_is(sq_span_take(line, ' '), HEAD) &&
                   sq_span_integer(sq_span_take(line, ' '), &format);
    return is_head && format >= 1 && format <= FORMAT ? format : 0;
}

/* Takes the names and the values from both. `other` may lack the variants of `optional`. */
static bool variants_agree(sq_span *own, sq_span *other, uint32_t optional) {
    sq_span names = sq_span_take(own, ' '), values = sq_span_take(own, ' ');
    sq_span other_names = sq_span_take(other, ' '), other_values = sq_span_take(other, ' ');
    for (; names.length; optional >>= 1) {
        sq_span value = sq_span_take(&values, ','), rest = other_names;
        if (are_equal(sq_span_take(&names, ','), sq_span_take(&rest, ','))) {
            if (!are_equal(value, sq_span_take(&other_values, ','))) return false;
            other_names = rest;
        } else if (!(optional & 1)) {
            return false;
        }
    }
    return !other_names.length;
}

/* Bundled kernels have gained variants since format 1, whose timings are of the defaults. */
bool sq_owner_agrees(const sq_owner *owner, sq_span line) {
    int64_t format = open_head(&line);
    if (!format) return false;
    sq_span own = sq_span_of(owner->head);
    open_head(&own);
    for (int at = 0; at < CODE_FIELDS; at++)
        if (!are_equal(sq_span_take(&own, ' '), sq_span_take(&line, ' '))) return false;
    return variants_agree(&own, &line, format == 1 ? owner->defaults : 0) &&
           machines_agree(sq_span_take(&own, ' '), sq_span_take(&line, ' '));
}

static bool is_equal(const sq_owner *owner, uint64_t hash) {
    for (size_t at = 0; at < owner->equal_count; at++)
        if (owner->equals[at] == hash) return true;
    return false;
}

static bool take_owner(sq_span *line, uint64_t *hash) {
    return sq_field_hexadecimal(sq_span_take(line, ' '), SQ_OWNER_DIGITS, hash);
}

seqtune_status sq_owner_read_heads(sq_owner *owner, sq_span text, seqtune_error *error) {
    while (text.length && owner->equal_count < MAX_EQUALS) {
        sq_span line = sq_line_take(&text);
        uint64_t hash;
        if (sq_owner_agrees(owner, line) && sq_line_is_whole(&line) && take_owner(&line, &hash) &&
            !is_equal(owner, hash))
            SQ_TRY(add_equal(owner, hash, error));
    }
    return SEQTUNE_OK;
}

bool sq_owner_next_entry(const sq_owner *owner, sq_span *text, sq_span *entry,
                         seqtune_merge_counts *counts) {
    while (text->length) {
        sq_span line = sq_line_take(text);
        uint64_t hash;
        if (!sq_line_is_whole(&line)) {
            counts->damaged += line.length && !sq_line_is_cut(line);
        } else if (!take_owner(&line, &hash) || !is_equal(owner, hash)) {
            counts->foreign++;
        } else {
            *entry = line;
            sq_span kind = sq_span_take(&line, ' ');
            if (!sq_span_is(kind, HEAD) && !sq_span_is(kind, TIME)) return true;
        }
    }
    return false;
}
