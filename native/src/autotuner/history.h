/* All that an autotuner has learned. Entries are only ever added, and each is a line of its store.
 * Cases and trials are an index over them. A reset erases nothing: it starts the case's next
 * generation, and the entries of earlier ones are void. */
#pragma once

#include <math.h>

#include "autotuner/memo.h"
#include "autotuner/space.h"
#include "search/seen.h"

/* Tuning stops at the first bound of each pair. The rest is room for failures, and for what other
 * processes learned at the same time. docs/autotuner.md states them. */
#define SQ_TUNED_CASES 4096
#define SQ_MAX_CASES 8192
#define SQ_TUNED_ENTRIES 200000
#define SQ_MAX_ENTRIES 262144
#define SQ_MAX_VOID 2000000  /* entries that count toward neither of those */
#define SQ_TUNED_TRIALS 1000 /* of one case */
#define SQ_MAX_TRIALS 1024

#define SQ_MAX_REPEATS 7
#define SQ_MAX_RUNS (SQ_MAX_REPEATS + 1) /* with a warm-up that counts */
#define SQ_SURE_REPEATS 3                /* the fewest of which no single one decides the median */
/* Processes in a row that may end after a trial's warm-up. Then first runs count as timings, so
 * that a program which makes only one call is tuned too. */
#define SQ_MAX_WARM_UPS 2
#define SQ_WARM UINT8_MAX
#define SQ_NONE UINT32_MAX /* no configuration */

/* Those before SQ_FAILED have seconds. */
typedef enum sq_entry_kind {
    SQ_WARM_UP,
    SQ_COLD,
    SQ_TIMED,
    SQ_MEASURED,
    SQ_FAILED,
    SQ_WON,
    SQ_RESET
} sq_entry_kind;

typedef struct sq_entry {
    uint32_t case_number, generation;
    uint32_t offered; /* for a win, how many configurations there were; 0 if that is not known */
    uint16_t trial, kind;
    uint16_t number; /* which warm-up or repeat this is; for a win, the case's round */
    uint16_t tried;  /* for a win, how many trials it beat, itself included */
    double seconds;
} sq_entry;

/* One configuration in one case. */
typedef struct sq_trial {
    uint32_t configuration;
    uint32_t opened, warm_up, repeats[SQ_MAX_REPEATS]; /* numbers of entries */
    uint8_t repeat_count, warm_ups;
    uint8_t misses; /* failures since it last ran, at any sizes */
    bool legal, ran_warm;
    bool skipped;                 /* it lost by so much nearby that it is left to the re-checks */
    bool lost_nearby;             /* the nearest cases timed it, and expect it to lose here too */
    bool measured;                /* a benchmarker timed it, so it needs no repeats */
    bool warm_up_counts;          /* it compiled nothing, and so is a run like the repeats */
    bool failed, failed_for_good; /* at the sizes last given to sq_case_focus */
    uint16_t round, tried;        /* of its last win; 0 if it never won */
    uint32_t offered;             /* the same */
    float warm_up_seconds;
    float log_time; /* the estimate at the case's own sizes, once there is a run */
    float expected; /* the model's log slowdown, if the case's `expected_count` covers it */
    /* For recheck.c: */
    bool is_due, was_rechecked;
    float rechecked_log, credit;
} sq_trial;

/* Where a settled case is in its re-checks; see recheck.c. None of it is stored. */
typedef struct sq_recheck {
    bool started, has_credit, plays_off, is_favoured, has_log[2];
    uint8_t pairs, lapses;
    uint32_t gaps;                    /* drawn so far; it picks the next one's length */
    float interval;                   /* in calls, between two timings of the incumbent */
    int8_t odd_timings;               /* of the incumbent in a row; negative for fast ones */
    uint32_t incumbent, rival, asked; /* configurations, or SQ_NONE */
    float usual_log;                  /* the incumbent's */
    float logs[2];                    /* the incumbent's and the rival's, in the latest pair */
    float sum, squares;               /* of the pairs' differences */
} sq_recheck;

typedef enum sq_progress { SQ_AS_STORED, SQ_RACING, SQ_FINISHED } sq_progress;

typedef struct sq_case {
    sq_countdown countdown;
    sq_recheck recheck;
    sq_trial *trials; /* in the order of their first entries */
    uint32_t trial_count, expected_count, generation;
    uint32_t entry_count; /* of this generation */
    uint32_t planned;     /* the configuration to try next, or SQ_NONE */
    uint32_t replacement; /* one that stands for the winner in this process only, or SQ_NONE */
    int64_t *failures;    /* failures.c's */
    uint32_t failure_count, passing_count;
    uint8_t progress, reopenings; /* in this process */
    bool planned_lost_nearby;
    bool exhausted;  /* nothing is left to try */
    int64_t sizes[]; /* the first that it met */
} sq_case;

typedef struct sq_history {
    seqtune_tuner *tuner;
    size_t size_count;
    uint32_t offered;   /* how many configurations the tuner has, legal or not; 0 for a tree */
    uint64_t alignment; /* the largest power of two that tells sizes apart */
    sq_seen configurations;
    uint8_t *first_runs; /* for each: SQ_WARM, or which warm-up its first run here would be */
    size_t first_run_capacity;
    int cheap_warm_ups; /* lately: those that took no longer than a repeat, less the others */
    sq_case **cases;    /* a case never moves, since the memo points into it */
    float *case_logs;   /* log2 of each case's sizes */
    size_t case_count, case_capacity;
    sq_entry *entries;
    int64_t *entry_sizes;
    size_t entry_count, void_count, entry_capacity;
    bool is_upset; /* an answer that was settled may have changed since the memo was last emptied */
    /* Within a case, time is taken to be the product of each size to its exponent. They are fitted
     * to the differences between a trial's repeats. */
    float exponents[SEQTUNE_MAX_SIZES], moments[SEQTUNE_MAX_SIZES];
    float gram[SEQTUNE_MAX_SIZES][SEQTUNE_MAX_SIZES];
} sq_history;

/* `history` starts zeroed. */
void sq_history_init(sq_history *history, const seqtune_tuner *tuner);
void sq_history_free(sq_history *history);

/* The number of a configuration, new or not. */
seqtune_status sq_history_configuration(sq_history *history, const seqtune_decision *decision,
                                        uint32_t *number, seqtune_error *error);
void sq_history_logs(const sq_history *history, const int64_t *sizes, float *logs);
/* The case that has exactly these sizes, or -1. */
int sq_history_case(const sq_history *history, const int64_t *sizes);
seqtune_status sq_history_open_case(sq_history *history, const int64_t *sizes, int *number,
                                    seqtune_error *error);
/* NULL if the case has no trial of that configuration. */
sq_trial *sq_case_trial(const sq_case *own, uint32_t configuration);
/* The same, but opens one. Other pointers to the case's trials are then void. */
seqtune_status sq_history_trial(sq_history *history, sq_case *own, uint32_t configuration,
                                sq_trial **trial, seqtune_error *error);

/* SEQTUNE_PAST_LIMIT unless the case can take one more trial, with an entry. */
seqtune_status sq_history_room(const sq_history *history, const sq_case *own, seqtune_error *error);
/* Makes room for one more entry. */
seqtune_status sq_history_reserve(sq_history *history, seqtune_error *error);

static inline size_t sq_counted_entries(const sq_history *history) {
    return history->entry_count -
           (history->void_count < SQ_MAX_VOID ? history->void_count : SQ_MAX_VOID);
}

static inline const int64_t *sq_entry_sizes(const sq_history *history, size_t entry) {
    return history->entry_sizes + entry * history->size_count;
}

static inline float sq_size_log(int64_t size) { return log2f((float)sq_positive_size(size)); }
static inline bool sq_trial_usable(const sq_trial *trial) { return trial->legal && !trial->failed; }
static inline size_t sq_trial_runs(const sq_trial *trial) {
    return (size_t)trial->repeat_count + trial->warm_up_counts;
}
