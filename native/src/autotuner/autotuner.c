/* An autotuner's life, and its lines' ways in and out. calls.c has choosing and recording. */
#include <stdlib.h>
#include <string.h>

#include "autotuner/state.h"

#define DEFAULT_TRIALS 8
#define FIRST_OPTIONS_BYTES (offsetof(seqtune_autotuner_options, machine_name) + sizeof(char *))

seqtune_status seqtune_default_trials(size_t *trials, seqtune_error *error) {
    if (!trials) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "`trials` is NULL");
    sq_span text = sq_environment("SEQTUNE_TRIALS");
    int64_t count = DEFAULT_TRIALS;
    if (text.length && (!sq_span_integer(text, &count) || count < 0))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "SEQTUNE_TRIALS is \"%.*s\"; it must be a whole number, 0 or more",
                       SQ_SPAN(text));
    *trials = (size_t)count;
    return SEQTUNE_OK;
}

static seqtune_status set_up(seqtune_autotuner *autotuner, const seqtune_tuner *tuner,
                             size_t trials, const seqtune_autotuner_options *options,
                             seqtune_error *error) {
    sq_history *history = &autotuner->steering.history;
    sq_history_init(history, tuner);
    autotuner->steering.trials = trials < SQ_TUNED_TRIALS ? trials : SQ_TUNED_TRIALS;
    autotuner->steering.recheck = (float)options->recheck;
    if (!sq_locks_prepare() ||
        !sq_memo_init(&autotuner->memo, &history->configurations, history->size_count))
        return sq_no_memory(error);
    SQ_TRY(sq_owner_init(&autotuner->owner, tuner, options->version ? options->version : "",
                         options->machine_name ? options->machine_name : "host", error));
    SQ_TRY(sq_store_init(&autotuner->store, history, &autotuner->owner, options->folders,
                         options->folder_count, error));
    sq_store_import(&autotuner->store);
    sq_store_read(&autotuner->store);
    sq_autotuner_learned(autotuner, 0);
    atomic_init(&autotuner->line_count, history->entry_count + 1);
    return SEQTUNE_OK;
}

static void destroy(seqtune_autotuner *autotuner) {
    sq_store_free(&autotuner->store);
    sq_memo_free(&autotuner->memo);
    sq_owner_free(&autotuner->owner);
    sq_history_free(&autotuner->steering.history);
    free(autotuner);
}

seqtune_status seqtune_autotuner_create(const seqtune_tuner *tuner, size_t trials,
                                        const seqtune_autotuner_options *options,
                                        seqtune_autotuner **out, seqtune_error *error) {
    if (!tuner || !out) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the tuner or `out` is NULL");
    if (options && options->size < FIRST_OPTIONS_BYTES)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "the options need SEQTUNE_AUTOTUNER_OPTIONS_INIT");
    seqtune_autotuner_options all = SEQTUNE_AUTOTUNER_OPTIONS_INIT;
    if (options) memcpy(&all, options, options->size < sizeof all ? options->size : sizeof all);
    if (!(all.recheck >= 0 && all.recheck <= 1))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "recheck is a share of the time, so it must be from 0 to 1");
    seqtune_autotuner *autotuner = calloc(1, sizeof *autotuner);
    if (!autotuner) return sq_no_memory(error);
    seqtune_status status = set_up(autotuner, tuner, trials, &all, error);
    if (status == SEQTUNE_OK)
        *out = autotuner;
    else
        destroy(autotuner);
    return status;
}

void seqtune_autotuner_free(seqtune_autotuner *autotuner) {
    if (!autotuner || sq_lock_is_abandoned(&autotuner->lock)) return;  /* it may be half changed */
    if (sq_lock_take(&autotuner->lock)) sq_autotuner_leave(autotuner); /* which saves the rest */
    destroy(autotuner);
}

seqtune_status sq_autotuner_enter_or_fail(seqtune_autotuner *autotuner, seqtune_error *error) {
    if (!autotuner) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the autotuner is NULL");
    if (sq_autotuner_enter(autotuner)) return SEQTUNE_OK;
    return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                   "an autotuner's call is unfinished: this one comes from inside it, or a fork "
                   "could not wait for it");
}

seqtune_status seqtune_autotuner_save(seqtune_autotuner *autotuner, seqtune_error *error) {
    SQ_TRY(sq_autotuner_enter_or_fail(autotuner, error));
    size_t known = autotuner->steering.history.entry_count;
    seqtune_status status = sq_store_write(&autotuner->store, error);
    sq_autotuner_learned(autotuner, known);
    sq_autotuner_leave(autotuner);
    return status;
}

const char *seqtune_autotuner_folder(const seqtune_autotuner *autotuner, size_t index) {
    const sq_folders *folders = autotuner ? &autotuner->store.folders : NULL;
    return folders && index < folders->count ? folders->paths[index] : NULL;
}

const char *seqtune_autotuner_store_problem(const seqtune_autotuner *autotuner) {
    sq_store *store = autotuner ? &((seqtune_autotuner *)autotuner)->store : NULL;
    return store && atomic_load(&store->has_problem) ? store->problem.message : NULL;
}

const char *seqtune_autotuner_file_name(const seqtune_autotuner *autotuner) {
    return autotuner ? autotuner->owner.file_name : NULL;
}

size_t seqtune_autotuner_line_count(const seqtune_autotuner *autotuner) {
    return autotuner ? atomic_load(&((seqtune_autotuner *)autotuner)->line_count) : 0;
}

seqtune_status seqtune_autotuner_write(seqtune_autotuner *autotuner, size_t first, size_t end,
                                       char *text, size_t capacity, size_t *needed,
                                       seqtune_error *error) {
    SQ_TRY(sq_autotuner_enter_or_fail(autotuner, error));
    seqtune_status status = sq_lines_write(&autotuner->steering.history, &autotuner->owner, first,
                                           end, text, capacity, needed, error);
    sq_autotuner_leave(autotuner);
    return status;
}

seqtune_status seqtune_autotuner_merge(seqtune_autotuner *autotuner, const void *bytes,
                                       size_t length, seqtune_merge_counts *counts,
                                       seqtune_error *error) {
    if (length && !bytes) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the bytes are NULL");
    if (counts && counts->size < sizeof *counts)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the counts need SEQTUNE_MERGE_COUNTS_INIT");
    seqtune_merge_counts found = {.size = counts ? counts->size : 0};
    SQ_TRY(sq_autotuner_enter_or_fail(autotuner, error));
    size_t known = autotuner->steering.history.entry_count;
    seqtune_status status = sq_lines_merge(&autotuner->steering.history, &autotuner->owner,
                                           (sq_span){bytes, length}, &found, error);
    sq_autotuner_learned(autotuner, known);
    sq_autotuner_leave(autotuner);
    if (!status && counts) *counts = found;
    return status;
}
