/* c_tests CASE PREDICTOR.onnx MODEL...: a MODEL is a built-in name or a path. */
#ifndef CASES_H
#define CASES_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "seqtune.h"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (condition) break;                                                                      \
        fprintf(stderr, "%s:%d: %s\nlast message: %s\n", __FILE__, __LINE__, #condition,           \
                error.message);                                                                    \
        abort();                                                                                   \
    } while (0)
#define OK(call) CHECK((call) == SEQTUNE_OK)
#define TRY(call)                                                                                  \
    do {                                                                                           \
        seqtune_status tried = (call);                                                             \
        if (tried != SEQTUNE_OK) return tried;                                                     \
    } while (0)

extern _Thread_local seqtune_error error;

typedef struct inputs {
    const char *predictor, *model;
} inputs;

/* ---- session.c: the calls that a host makes. Each folds its answers into `digest`. ---- */

/* What a session holds. Any of it may be NULL. */
typedef struct objects {
    seqtune_machine *machine;
    seqtune_model *model;
    seqtune_tuner *tuner;
    seqtune_predictor *predictor;
    size_t size_count;
} objects;

/* Sizes that are small, ordinary, prime, skinny or huge, by turns. */
const int64_t *sizes_for(int round);
void fold_decision(uint64_t *digest, const seqtune_decision *decision);

seqtune_status load_objects(const inputs *in, objects *out);
void free_objects(objects *held);
seqtune_status use_machines(uint64_t *digest);
seqtune_status use_tuner(const objects *held, int rounds, uint64_t *digest);
seqtune_status use_search(seqtune_search *search, uint64_t *digest);
/* Tunes a case, and merges its lines into a second autotuner. In autotuner.c. */
seqtune_status use_autotuner(const objects *held, uint64_t *digest);
/* Binds again, then uses the tuner, a search and the predictor. */
seqtune_status use_objects(const objects *held, int rounds, uint64_t *digest);
/* Loads, uses and frees everything, on the way out of a failure too. */
seqtune_status whole_session(const inputs *in, uint64_t *digest);

/* ---- The cases ---- */

void case_declarations(const inputs *);
void case_threads(const inputs *in);
void case_autotuner_threads(const inputs *in);
void case_store_threads_and_forks(const inputs *in);
void case_store_signals(const inputs *in);
void case_fork(const inputs *in);
void case_locale(const inputs *in);
void case_small_stack(const inputs *in);
void case_failed_allocations(const inputs *in);
void case_autotuner_failed_allocations(const inputs *in);
void case_autotuner_nulls(const inputs *in);
void case_decide_never_allocates(const inputs *in);
void case_any_order_of_freeing(const inputs *in);
void case_nulls(const inputs *in);
void case_struct_sizes(const inputs *in);

#endif
