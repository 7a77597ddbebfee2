#include "autotuner/entries.h"

#include <stdlib.h>
#include <string.h>

#include "autotuner/failures.h"
#include "autotuner/runs.h"

static bool is_news(const sq_history *history, const sq_trial *trial, const sq_entry *entry,
                    const int64_t *sizes) {
    const sq_case *own = history->cases[entry->case_number];
    switch (entry->kind) {
    case SQ_WARM_UP: return entry->number >= trial->warm_ups;
    case SQ_FAILED: return !sq_failed_for_good(history, own, trial->configuration, sizes);
    case SQ_WON:
        return entry->number > trial->round ||
               (entry->number == trial->round && entry->tried > trial->tried);
    }
    for (size_t at = 0; at < trial->repeat_count; at++) {
        const sq_entry *known = &history->entries[trial->repeats[at]];
        if (known->number == entry->number && known->seconds == entry->seconds) return false;
    }
    return trial->repeat_count < SQ_MAX_REPEATS;
}

/* After sq_history_reserve. Returns the entry's number. */
static uint32_t append(sq_history *history, sq_entry entry, const int64_t *sizes) {
    size_t number = history->entry_count++;
    history->cases[entry.case_number]->entry_count++;
    entry.generation = history->cases[entry.case_number]->generation;
    history->entries[number] = entry;
    memcpy(history->entry_sizes + number * history->size_count, sizes,
           history->size_count * sizeof *sizes);
    return (uint32_t)number;
}

static bool has_winner(const sq_case *own) {
    for (uint32_t at = 0; at < own->trial_count; at++)
        if (own->trials[at].round) return true;
    return false;
}

static void note_win(sq_history *history, sq_case *own, sq_trial *trial, const sq_entry *entry) {
    history->is_upset |= has_winner(own) || own->failure_count;
    trial->round = entry->number, trial->tried = entry->tried, trial->offered = entry->offered;
    own->progress = SQ_AS_STORED, own->replacement = SQ_NONE;
}

seqtune_status sq_history_add(sq_history *history, sq_entry entry, uint32_t configuration,
                              const int64_t *sizes, seqtune_error *error) {
    sq_case *own = history->cases[entry.case_number];
    sq_trial *trial = sq_case_trial(own, configuration);
    if (trial && !is_news(history, trial, &entry, sizes)) return SEQTUNE_OK;
    SQ_TRY(sq_history_reserve(history, error));
    SQ_TRY(sq_history_trial(history, own, configuration, &trial, error));
    if (entry.kind == SQ_FAILED) SQ_TRY(sq_failure_note(history, own, trial, sizes, true, error));
    entry.trial = (uint16_t)(trial - own->trials);
    uint32_t number = append(history, entry, sizes);
    if (entry.kind == SQ_WON) note_win(history, own, trial, &entry);
    if (entry.kind < SQ_FAILED) sq_trial_add_run(history, own, trial, number);
    /* Where the winner has failed, any timing may change the runner-up. */
    history->is_upset |= own->failure_count && has_winner(own);
    return SEQTUNE_OK;
}

seqtune_status sq_history_reset(sq_history *history, int number, uint32_t generation,
                                seqtune_error *error) {
    sq_case *own = history->cases[number];
    if (generation <= own->generation) return SEQTUNE_OK;
    history->void_count += own->entry_count, own->entry_count = 0;
    SQ_TRY(sq_history_reserve(history, error));
    own->generation = generation;
    own->trial_count = own->expected_count = own->failure_count = own->passing_count = 0;
    own->planned = own->replacement = SQ_NONE;
    own->progress = SQ_AS_STORED, own->exhausted = false;
    own->recheck = (sq_recheck){0};
    append(history, (sq_entry){(uint32_t)number, .kind = SQ_RESET}, own->sizes);
    history->is_upset = true;
    return SEQTUNE_OK;
}

seqtune_status sq_case_reopen(sq_history *history, int number, uint32_t first, uint32_t second,
                              seqtune_error *error) {
    sq_case *own = history->cases[number];
    uint32_t old = own->generation, end = (uint32_t)history->entry_count, *configurations;
    if (!(configurations = malloc((own->trial_count + 1) * sizeof *configurations)))
        return sq_no_memory(error);
    for (uint32_t at = 0; at < own->trial_count; at++)
        configurations[at] = own->trials[at].configuration;
    sq_trial *trial;
    seqtune_status status = sq_history_reset(history, number, old + 1, error);
    if (!status) status = sq_history_trial(history, own, first, &trial, error);
    if (!status) status = sq_history_trial(history, own, second, &trial, error);
    for (uint32_t at = 0; !status && at < end; at++) {
        sq_entry entry = history->entries[at];
        if (entry.kind != SQ_FAILED || entry.case_number != (uint32_t)number ||
            entry.generation != old)
            continue;
        int64_t sizes[SEQTUNE_MAX_SIZES]; /* the entries may move */
        memcpy(sizes, sq_entry_sizes(history, at), history->size_count * sizeof *sizes);
        status = sq_history_add(history, entry, configurations[entry.trial], sizes, error);
    }
    free(configurations);
    return status;
}
