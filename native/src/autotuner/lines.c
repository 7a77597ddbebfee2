#include "autotuner/lines.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "autotuner/entries.h"
#include "autotuner/fields.h"

#define GENERATION "generation="
#define OFFERED "offered="

static const char *const KINDS[] = {"warm-up", "cold", "timed", "measured",
                                    "failed",  "won",  "reset"};

/* The `at`th number of a decision, in the order of a timings table's columns. A pipeline is not
 * 64 bits wide, so for it this gives NULL. */
static int64_t *number_of(seqtune_decision *decision, size_t at) {
    size_t count = (size_t)decision->tunable_count, place = at % (2 * count + 1);
    if (!decision->step_count) return &decision->tunables[at];
    seqtune_step *step = &decision->steps[at / (2 * count + 1)];
    return place < count       ? &step->tunables[place]
           : place < 2 * count ? &step->ways[place - count]
                               : NULL;
}

static int32_t *pipeline_of(seqtune_decision *decision, size_t at) {
    return &decision->steps[at / (2 * (size_t)decision->tunable_count + 1)].pipeline;
}

/* ---- Writing ---- */

static void write_sizes(sq_writer *out, const int64_t *sizes, size_t count) {
    sq_write(out, " ");
    for (size_t at = 0; at < count; at++) sq_write(out, "%s%" PRId64, at ? "," : "", sizes[at]);
}

/* As bits, which are exact in any locale. */
static void write_real(sq_writer *out, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    sq_write(out, " %016" PRIx64, bits);
}

static void write_configuration(sq_writer *out, const sq_history *history, uint32_t number) {
    const sq_kernel *kernel = &history->tuner->model->kernel;
    seqtune_decision decision;
    sq_seen_get(&history->configurations, number, &decision);
    for (size_t at = 0; at < history->configurations.key_words; at++) {
        const int64_t *value = number_of(&decision, at);
        sq_write(out, at ? "," : " ");
        if (!decision.step_count && kernel->labelled[at])
            sq_field_write(out, sq_span_of(kernel->labels[*value]));
        else
            sq_write(out, "%" PRId64, value ? *value : *pipeline_of(&decision, at));
    }
}

/* The winner's time, the first choice's, and how much longer the trials took than the winner. */
static void write_outcome(sq_writer *out, const sq_history *history, const sq_case *own,
                          const sq_trial *winner) {
    double seconds = exp(winner->log_time), cost = 0;
    for (const sq_trial *trial = own->trials; trial < own->trials + own->trial_count; trial++) {
        double lost = trial->repeat_count ? 1 - exp((double)winner->log_time - trial->log_time) : 0;
        for (size_t at = 0; at < trial->repeat_count; at++)
            cost += fmax(lost, 0) * history->entries[trial->repeats[at]].seconds;
        cost += fmax(trial->warm_up_seconds - trial->warm_ups * seconds, 0);
    }
    const sq_trial *first = own->trials;
    write_real(out, seconds);
    write_real(out, !first->repeat_count ? 0 : exp(first->log_time));
    write_real(out, cost);
}

typedef struct excerpt {
    const sq_history *history;
    const sq_owner *owner;
    size_t first, end;
} excerpt;

static void write_trial(sq_writer *out, const sq_history *history, size_t number) {
    const sq_entry *entry = &history->entries[number];
    const sq_case *own = history->cases[entry->case_number];
    write_configuration(out, history, own->trials[entry->trial].configuration);
    write_sizes(out, sq_entry_sizes(history, number), history->size_count);
    if (entry->kind != SQ_FAILED) sq_write(out, " %d", entry->number);
    if (entry->kind < SQ_FAILED) write_real(out, entry->seconds);
    if (entry->kind == SQ_WON) {
        sq_write(out, " %d", entry->tried);
        write_outcome(out, history, own, &own->trials[entry->trial]);
    }
    if (entry->offered) sq_write(out, " " OFFERED "%" PRIu32, entry->offered);
}

/* One of an earlier generation is void, and has no line. */
static void write_entry(sq_writer *out, const excerpt *lines, size_t number) {
    const sq_history *history = lines->history;
    const sq_entry *entry = &history->entries[number];
    const sq_case *own = history->cases[entry->case_number];
    if (entry->generation != own->generation) return;
    size_t start = out->length;
    sq_write(out, "%s %s", lines->owner->hash, KINDS[entry->kind]);
    write_sizes(out, own->sizes, history->size_count);
    if (entry->kind != SQ_RESET) write_trial(out, history, number);
    if (entry->generation) sq_write(out, " " GENERATION "%" PRIu32, entry->generation);
    sq_line_end(out, start);
}

static void write_excerpt(sq_writer *out, const void *subject) {
    const excerpt *lines = subject;
    for (size_t at = lines->first; at < lines->end; at++)
        if (at)
            write_entry(out, lines, at - 1);
        else
            sq_write(out, "%s", lines->owner->head);
}

seqtune_status sq_lines_write(const sq_history *history, const sq_owner *owner, size_t first,
                              size_t end, char *text, size_t capacity, size_t *needed,
                              seqtune_error *error) {
    if (first > end || end > history->entry_count + 1)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "there are no lines %zu to %zu: there are %zu",
                       first, end, history->entry_count + 1);
    excerpt lines = {history, owner, first, end};
    return sq_write_text(write_excerpt, &lines, text, capacity, needed, error);
}

/* ---- Reading ---- */

static bool read_sizes(sq_span field, const sq_history *history, int64_t *sizes) {
    for (size_t at = 0; at < history->size_count; at++)
        if (!sq_span_integer(sq_span_take(&field, ','), &sizes[at]) ||
            (sizes[at] < 1 && history->configurations.step_count))
            return false;
    return !field.length;
}

/* Takes the last field off the line if it has this name. False if its number is wrong. */
static bool take_named(sq_span *line, const char *name, uint32_t *number) {
    size_t start = line->length, length = strlen(name);
    while (start && line->data[start - 1] != ' ') start--;
    if (!start || line->length - start < length || memcmp(line->data + start, name, length))
        return true;
    int64_t value;
    sq_span digits = {line->data + start + length, line->length - start - length};
    if (!sq_span_integer(digits, &value) || value < 1 || value > INT32_MAX) return false;
    *number = (uint32_t)value, line->length = start - 1;
    return true;
}

static bool read_count(sq_span field, int least, int most, uint16_t *count) {
    int64_t value;
    if (!sq_span_integer(field, &value) || value < least || value > most) return false;
    *count = (uint16_t)value;
    return true;
}

/* False also for a label that this kernel lacks. */
static bool read_configuration(sq_span field, const sq_history *history,
                               seqtune_decision *decision) {
    const sq_kernel *kernel = &history->tuner->model->kernel;
    decision->basis = SEQTUNE_FALLBACK;
    decision->tunable_count = history->configurations.tunable_count;
    decision->step_count = history->configurations.step_count;
    for (int at = 0; at < decision->step_count; at++)
        decision->steps[at] = (seqtune_step){.level = decision->step_count - at};
    for (size_t at = 0; at < history->configurations.key_words; at++) {
        sq_span text = sq_span_take(&field, ',');
        int64_t value = 0, *place = number_of(decision, at);
        if (!decision->step_count && kernel->labelled[at]) {
            while (value < kernel->label_count && !sq_field_spells(text, kernel->labels[value]))
                value++;
            if (value == kernel->label_count) return false;
        } else if (!sq_span_integer(text, &value) || (!place && value != (int32_t)value)) {
            return false;
        }
        if (place)
            *place = value;
        else
            *pipeline_of(decision, at) = (int32_t)value;
    }
    return !field.length;
}

/* What follows the sizes. A win's outcome is for `seqtune inspect`, and is not read here. */
static bool read_numbers(sq_span rest, sq_entry *entry) {
    if (entry->kind == SQ_FAILED) return !rest.length;
    sq_span number = sq_span_take(&rest, ' '), next = sq_span_take(&rest, ' ');
    if (entry->kind == SQ_WON)
        return read_count(number, 1, UINT16_MAX - 1, &entry->number) &&
               read_count(next, 1, SQ_MAX_TRIALS, &entry->tried);
    uint64_t bits;
    int count = entry->kind == SQ_WARM_UP ? SQ_MAX_WARM_UPS : SQ_MAX_REPEATS;
    if (!read_count(number, 0, count - 1, &entry->number) || !sq_field_hexadecimal(next, 16, &bits))
        return false;
    memcpy(&entry->seconds, &bits, sizeof bits);
    return !rest.length && entry->seconds > 0 && isfinite(entry->seconds);
}

static seqtune_status merge_trial(sq_history *history, sq_entry entry, sq_span configuration,
                                  const int64_t *sizes, seqtune_error *error) {
    seqtune_decision decision;
    if (!read_configuration(configuration, history, &decision)) return SEQTUNE_OK;
    SQ_TRY(sq_history_room(history, history->cases[entry.case_number], error));
    uint32_t known;
    SQ_TRY(sq_history_configuration(history, &decision, &known, error));
    return sq_history_add(history, entry, known, sizes, error);
}

/* `line` has lost its owner, its kind and its check. */
static seqtune_status merge_entry(sq_history *history, int kind, sq_span line, size_t *damaged,
                                  seqtune_error *error) {
    sq_entry entry = {.kind = (uint16_t)kind};
    int64_t case_sizes[SEQTUNE_MAX_SIZES], sizes[SEQTUNE_MAX_SIZES];
    bool is_right = kind <= SQ_RESET && take_named(&line, GENERATION, &entry.generation) &&
                    (kind != SQ_WON || take_named(&line, OFFERED, &entry.offered)) &&
                    read_sizes(sq_span_take(&line, ' '), history, case_sizes);
    sq_span configuration = sq_span_take(&line, ' ');
    is_right =
        is_right && (kind == SQ_RESET ? entry.generation && !configuration.length
                                      : read_sizes(sq_span_take(&line, ' '), history, sizes) &&
                                            read_numbers(line, &entry));
    *damaged += !is_right;
    if (!is_right) return SEQTUNE_OK;
    int number = sq_history_case(history, case_sizes);
    if (number < 0) SQ_TRY(sq_history_open_case(history, case_sizes, &number, error));
    SQ_TRY(sq_history_reset(history, number, entry.generation, error));
    if (kind == SQ_RESET || entry.generation < history->cases[number]->generation)
        return SEQTUNE_OK;
    entry.case_number = (uint32_t)number;
    return merge_trial(history, entry, configuration, sizes, error);
}

static seqtune_status merge_pass(sq_history *history, const sq_owner *owner, sq_span text,
                                 bool resets_only, seqtune_merge_counts *counts,
                                 seqtune_error *error) {
    for (sq_span line; sq_owner_next_entry(owner, &text, &line, counts);) {
        int kind = sq_span_among(sq_span_take(&line, ' '), KINDS, SQ_RESET + 1);
        if (resets_only && kind != SQ_RESET) continue;
        seqtune_status status = merge_entry(history, kind, line, &counts->damaged, error);
        if (status != SEQTUNE_PAST_LIMIT) SQ_TRY(status);
    }
    return SEQTUNE_OK;
}

/* The resets come first, so that the lines which they void take no room. */
seqtune_status sq_lines_merge(sq_history *history, sq_owner *owner, sq_span text,
                              seqtune_merge_counts *counts, seqtune_error *error) {
    size_t before = history->entry_count;
    SQ_TRY(sq_owner_read_heads(owner, text, error));
    seqtune_status status =
        merge_pass(history, owner, text, true, &(seqtune_merge_counts){0}, error);
    if (!status) status = merge_pass(history, owner, text, false, counts, error);
    counts->learned += history->entry_count - before;
    return status;
}
