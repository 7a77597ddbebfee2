/* The latest settled answers, by exact sizes. Reading takes no lock; one thread writes at a time.
 */
#pragma once

#include <stdatomic.h>

#include "autotuner/recall.h"
#include "search/seen.h"

/* When a settled case is next re-checked. It is read with no lock. Threads that count at the same
 * time may count one call for two, which only delays a re-check. */
typedef struct sq_countdown {
    _Atomic int32_t calls;
    atomic_bool awaits_timing;
} sq_countdown;

typedef struct sq_memo {
    sq_seen shape; /* holds nothing; it says how decisions are packed */
    size_t size_count, slot_words;
    _Atomic int64_t era; /* answers of an earlier one are void */
    _Atomic int64_t *slots;
} sq_memo;

bool sq_memo_init(sq_memo *memo, const sq_seen *shape, size_t size_count);
void sq_memo_free(sq_memo *memo);
/* Leaves `decision` untouched if the sizes are forgotten. With `is_call`, it counts toward the
 * case's next re-check, and the sizes are forgotten while that is due. */
sq_recall sq_memo_recall(const sq_memo *memo, const int64_t *sizes, bool is_call,
                         seqtune_decision *decision);
/* `countdown` is NULL if the answer is never re-checked. */
void sq_memo_keep(sq_memo *memo, const int64_t *sizes, const seqtune_decision *decision,
                  sq_recall state, sq_countdown *countdown);
void sq_memo_forget_all(sq_memo *memo);

/* Counts a call, unless a re-check is due. */
static inline bool sq_countdown_passes(sq_countdown *countdown) {
    int32_t calls = atomic_load_explicit(&countdown->calls, memory_order_relaxed);
    if (calls > 0) atomic_store_explicit(&countdown->calls, calls - 1, memory_order_relaxed);
    return calls > 0;
}
