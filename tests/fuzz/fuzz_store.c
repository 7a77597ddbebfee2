/* A store's lines, for a flat and for a tree kernel. They are merged as they are, and then with an
 * owner and a check added to each; or both forms are found in a store's files, which are then
 * appended to. Whatever was read, answers are legal and lines read back. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "autotuner/state.h"
#include "graph/checksum.h"

enum { MOST_BYTES = 4096, OWNER_DIGITS = 16 };

static seqtune_tuner *tuners[2];
static char folder[256], paths[2][2][512]; /* each tuner's shared file, and another owner's */

static void remove_files(void) {
    for (int at = 0; at < 4; at++) remove(paths[at / 2][at % 2]);
}

static void remove_folder(void) { remove_files(), rmdir(folder); }

static void name_files(int at) {
    seqtune_autotuner *autotuner;
    if (seqtune_autotuner_create(tuners[at], 0, NULL, &autotuner, NULL)) abort();
    sprintf(paths[at][0], "%s/%s", folder, autotuner->owner.shared_name);
    sprintf(paths[at][1], "%s/%s", folder, autotuner->owner.file_name);
    strrchr(paths[at][1], '-')[1] = 'x';
    seqtune_autotuner_free(autotuner);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    const seqtune_tunable tunables[] = {{"tile", (int64_t[]){4, 8, 16, 32}, NULL, 4},
                                        {"mode", NULL, (const char *[]){"a", "b c"}, 2}};
    seqtune_declaration kernel = SEQTUNE_DECLARATION_INIT;
    kernel.name = "blur", kernel.tunables = tunables, kernel.tunable_count = 2;
    kernel.sizes = (const char *[]){"n", "m"}, kernel.size_count = 2;
    kernel.constraints = (const char *[]){"tile <= n"}, kernel.constraint_count = 1;
    seqtune_level levels[] = {SEQTUNE_LEVEL_INIT(SEQTUNE_MEMORY), SEQTUNE_LEVEL_INIT(SEQTUNE_CORE)};
    levels[0].children = 4, levels[0].bytes = 1 << 30, levels[1].bytes = 1 << 18;
    seqtune_machine *machine;
    seqtune_model *models[2];
    if (seqtune_machine_create("m", levels, 2, sizeof *levels, &machine, NULL) ||
        seqtune_model_declare(&kernel, &models[0], NULL) ||
        seqtune_model_load_builtin("sgemv", NULL, &models[1], NULL))
        abort();
    snprintf(folder, sizeof folder, "%s/seqtune-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder)) abort();
    atexit(remove_folder);
    for (int at = 0; at < 2; at++) {
        if (seqtune_model_bind(models[at], machine, NULL, &tuners[at], NULL)) abort();
        seqtune_model_free(models[at]);
        name_files(at);
    }
    seqtune_machine_free(machine);
    return 0;
}

static char *all_lines(seqtune_autotuner *autotuner, size_t *length) {
    size_t end = seqtune_autotuner_line_count(autotuner);
    seqtune_autotuner_write(autotuner, 0, end, NULL, 0, length, NULL);
    char *text = malloc(*length);
    if (seqtune_autotuner_write(autotuner, 0, end, text, *length, NULL, NULL)) abort();
    return text;
}

/* A line that begins with "!" gets another owner, which only a head can make equal. */
static sq_span sealed(const char *owner, sq_span text) {
    static char lines[MOST_BYTES * (OWNER_DIGITS + 12)];
    char *end = lines;
    while (text.length) {
        sq_span body = sq_span_take(&text, '\n');
        bool is_other = body.length && body.data[0] == '!';
        char *line = end;
        end += sprintf(end, "%s ", is_other ? "0123456789abcdef" : owner);
        memcpy(end, body.data + is_other, body.length - is_other);
        end += body.length - is_other;
        end += sprintf(end, " %08x\n", sq_crc32(0, (sq_span){line, (size_t)(end - line)}));
    }
    return (sq_span){lines, (size_t)(end - lines)};
}

static void use(const seqtune_tuner *tuner, seqtune_autotuner *autotuner) {
    static const int64_t sizes[][2] = {{100, 100}, {103, 99}, {900, 7}};
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    for (int round = 0; round < 5; round++) {
        const int64_t *own = sizes[round % 3];
        seqtune_status status =
            round == 4 ? seqtune_autotuner_best(autotuner, own, 2, &decision, NULL)
                       : seqtune_autotuner_choose(autotuner, own, 2, &decision, NULL, NULL);
        if (status == SEQTUNE_NOTHING_FITS) continue;
        if (status || seqtune_autotuner_record(autotuner, own, 2, &decision, 1 + round, NULL))
            abort();
    }
    size_t length;
    char *text = all_lines(autotuner, &length);
    seqtune_merge_counts counts = SEQTUNE_MERGE_COUNTS_INIT;
    if (seqtune_autotuner_merge(autotuner, text, length, &counts, NULL) || counts.damaged ||
        counts.learned)
        abort();
    free(text);
}

static seqtune_autotuner *create(const seqtune_tuner *tuner, size_t trials, bool has_store) {
    seqtune_autotuner_options options = SEQTUNE_AUTOTUNER_OPTIONS_INIT;
    options.folders = (const char *[]){folder}, options.folder_count = has_store;
    seqtune_autotuner *autotuner;
    if (seqtune_autotuner_create(tuner, trials, &options, &autotuner, NULL)) abort();
    return autotuner;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (!length || length > MOST_BYTES) return 0;
    size_t which = data[0] & 1, trials = data[0] >> 1 & 3;
    seqtune_autotuner *autotuner = create(tuners[which], trials, false);
    sq_span raw = {(const char *)data + 1, length - 1}, lines = sealed(autotuner->owner.hash, raw);
    if (data[0] & 8) {
        seqtune_autotuner_free(autotuner);
        FILE *file = fopen(paths[which][data[0] >> 4 & 1], "wb");
        fwrite(lines.data, 1, lines.length, file);
        fwrite(raw.data, 1, raw.length, file);
        fclose(file);
        autotuner = create(tuners[which], trials, true);
    } else if (seqtune_autotuner_merge(autotuner, raw.data, raw.length, NULL, NULL) ||
               seqtune_autotuner_merge(autotuner, lines.data, lines.length, NULL, NULL)) {
        abort();
    }
    use(tuners[which], autotuner);
    if (seqtune_autotuner_save(autotuner, NULL)) abort();
    seqtune_autotuner_free(autotuner);
    if (data[0] & 8) remove_files();
    return 0;
}
