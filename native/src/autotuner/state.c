#include "autotuner/state.h"

void sq_autotuner_learned(seqtune_autotuner *autotuner, size_t first) {
    sq_history *history = &autotuner->steering.history;
    /* Timings alone do not change a winner, but with no trials there are no winners. */
    while (autotuner->steering.trials && first < history->entry_count &&
           history->entries[first].kind < SQ_FAILED)
        first++;
    if (first < history->entry_count || history->is_upset) sq_memo_forget_all(&autotuner->memo);
    history->is_upset = false;
}

bool sq_autotuner_enter(seqtune_autotuner *autotuner) {
    if (!sq_lock_take(&autotuner->lock)) return false;
    size_t known = autotuner->steering.history.entry_count;
    sq_store_read(&autotuner->store);
    sq_autotuner_learned(autotuner, known);
    return true;
}

void sq_autotuner_leave(seqtune_autotuner *autotuner) {
    const sq_history *history = &autotuner->steering.history;
    size_t known = history->entry_count;
    sq_store_write(&autotuner->store, NULL);
    sq_autotuner_learned(autotuner, known);
    atomic_store(&autotuner->line_count, history->entry_count + 1);
    sq_lock_release(&autotuner->lock);
}
