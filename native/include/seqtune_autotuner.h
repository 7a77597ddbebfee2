/* Tuning while the program runs. seqtune.h includes this file, and its rules hold here too.
 *
 *     choose -> run and time the decision -> record
 *
 * Any thread may use an autotuner at any time, also while another forks. So may a signal handler,
 * unless it interrupted malloc: a call allocates until its sizes have settled. Signals wait while a
 * thread is inside a call.
 */
#include "seqtune.h"

#ifndef SEQTUNE_AUTOTUNER_H
#define SEQTUNE_AUTOTUNER_H

#define SEQTUNE_AUTOTUNER_OPTIONS_INIT                                                             \
    { sizeof(seqtune_autotuner_options), NULL, NULL, NULL, 0, 0.02 }
#define SEQTUNE_MERGE_COUNTS_INIT SEQTUNE_ZEROED_(seqtune_merge_counts)

#ifdef __cplusplus
extern "C" {
#endif

typedef struct seqtune_autotuner seqtune_autotuner;

typedef struct seqtune_autotuner_options {
    uint32_t size;
    const char *version;      /* of the tuned code; NULL for "" */
    const char *machine_name; /* for `seqtune train` and `inspect` only; NULL for "host" */
    /* The store: all folders are read, and the last is made and written. "~" is HOME. NULL takes
     * them from SEQTUNE_STORE, split at colons; any other pointer with a count of 0 gives none. */
    const char *const *folders;
    size_t folder_count;
    double recheck; /* the share of a settled case's time that goes to re-checks; 0 for none */
} seqtune_autotuner_options;

/* What a merge made of its lines. Those that it knew already are in no count. */
typedef struct seqtune_merge_counts {
    uint32_t size;
    size_t learned;
    size_t foreign; /* of another kernel, variant, version or machine */
    size_t damaged;
} seqtune_merge_counts;

/* SEQTUNE_TRIALS, or 8 where that is not set. */
SEQTUNE_API seqtune_status seqtune_default_trials(size_t *trials, seqtune_error *error);
/* `trials` is the most configurations that one case tries; with 0, nothing is tried. `options` may
 * be NULL. */
SEQTUNE_API seqtune_status seqtune_autotuner_create(const seqtune_tuner *tuner, size_t trials,
                                                    const seqtune_autotuner_options *options,
                                                    seqtune_autotuner **out, seqtune_error *error);
SEQTUNE_API void seqtune_autotuner_free(seqtune_autotuner *autotuner);

/* What to run now. `is_trial`, which may be NULL, receives 1 if the run should be timed and
 * recorded, or else 0. Between re-checks, sizes that have settled take no lock and allocate
 * nothing. SEQTUNE_NOTHING_FITS if every legal configuration has failed at them. A flat kernel's
 * sizes may be 0 or negative. The choices depend only on the calls that were made and the lines
 * that were read.
 */
SEQTUNE_API seqtune_status seqtune_autotuner_choose(seqtune_autotuner *autotuner,
                                                    const int64_t *sizes, size_t size_count,
                                                    seqtune_decision *decision, int *is_trial,
                                                    seqtune_error *error);
/* The four that record take any legal decision, chosen or not. `seconds` is positive and finite. */
SEQTUNE_API seqtune_status seqtune_autotuner_record(seqtune_autotuner *autotuner,
                                                    const int64_t *sizes, size_t size_count,
                                                    const seqtune_decision *decision,
                                                    double seconds, seqtune_error *error);
/* A benchmarker's result: it is no warm-up, needs no repeats, and is kept at exactly these sizes.
 */
SEQTUNE_API seqtune_status seqtune_autotuner_record_measured(seqtune_autotuner *autotuner,
                                                             const int64_t *sizes,
                                                             size_t size_count,
                                                             const seqtune_decision *decision,
                                                             double seconds, seqtune_error *error);
/* It is never chosen at exactly these sizes again, by any process that shares the store. */
SEQTUNE_API seqtune_status seqtune_autotuner_record_failure(seqtune_autotuner *autotuner,
                                                            const int64_t *sizes, size_t size_count,
                                                            const seqtune_decision *decision,
                                                            seqtune_error *error);
/* The input or the moment was at fault, as in a lack of memory. Nothing is stored. It is avoided at
 * these sizes until a re-check finds that it runs, or a call has given SEQTUNE_NOTHING_FITS. */
SEQTUNE_API seqtune_status seqtune_autotuner_record_passing_failure(
    seqtune_autotuner *autotuner, const int64_t *sizes, size_t size_count,
    const seqtune_decision *decision, seqtune_error *error);
/* The best guess, never a trial or a re-check; also for sizes that were not met. */
SEQTUNE_API seqtune_status seqtune_autotuner_best(seqtune_autotuner *autotuner,
                                                  const int64_t *sizes, size_t size_count,
                                                  seqtune_decision *decision, seqtune_error *error);
/* Forgets the timings and failures of these sizes' case, or of all cases; in the store too. */
SEQTUNE_API seqtune_status seqtune_autotuner_reset(seqtune_autotuner *autotuner,
                                                   const int64_t *sizes, size_t size_count,
                                                   seqtune_error *error);
SEQTUNE_API seqtune_status seqtune_autotuner_reset_all(seqtune_autotuner *autotuner,
                                                       seqtune_error *error);

/* ---- The store. Each call saves what it learns, and no trouble with a file fails one. ---- */

/* As an absolute path; NULL past the last. */
SEQTUNE_API const char *seqtune_autotuner_folder(const seqtune_autotuner *autotuner, size_t index);
/* The first trouble with a file, as a sentence for the program's log; or NULL. */
SEQTUNE_API const char *seqtune_autotuner_store_problem(const seqtune_autotuner *autotuner);
/* Reads what other processes have stored, and writes what could not be written before, or gives
 * SEQTUNE_UNWRITABLE. Every call but a settled `choose` tries both, and `free` tries to write. */
SEQTUNE_API seqtune_status seqtune_autotuner_save(seqtune_autotuner *autotuner,
                                                  seqtune_error *error);

/* ---- Sending: lines of text, which may be appended, joined and repeated ---- */

/* A name for a file of these lines alone. A store reads such a file in its folders. */
SEQTUNE_API const char *seqtune_autotuner_file_name(const seqtune_autotuner *autotuner);
/* How many lines there are. It grows whenever a call learns something. */
SEQTUNE_API size_t seqtune_autotuner_line_count(const seqtune_autotuner *autotuner);
/* A text writer: the lines from `first` up to, but not including, `end`. Line 0 describes the
 * kernel and the machine, which `seqtune train` needs. */
SEQTUNE_API seqtune_status seqtune_autotuner_write(seqtune_autotuner *autotuner, size_t first,
                                                   size_t end, char *text, size_t capacity,
                                                   size_t *needed, seqtune_error *error);
/* Learns from written lines, and passes over damaged and foreign ones. `counts` may be NULL. After
 * SEQTUNE_NO_MEMORY, some lines may have been learned. */
SEQTUNE_API seqtune_status seqtune_autotuner_merge(seqtune_autotuner *autotuner, const void *bytes,
                                                   size_t length, seqtune_merge_counts *counts,
                                                   seqtune_error *error);

#ifdef __cplusplus
}
#endif

#endif
