/* Each slot is a sequence lock: its first word is odd while it is written, and a reader that saw
 * that word change throws away what it read. */
#include "autotuner/memo.h"

#include <stdlib.h>

#define SLOT_BITS 13
#define SLOTS ((size_t)1 << SLOT_BITS)
#define WAYS 4 /* neighbouring slots that one key may take */

enum { SEQUENCE, STAMP, COUNTDOWN, KEY }; /* a slot's words; the packed decision follows */

#define LOAD(word) atomic_load_explicit(&(word), memory_order_acquire)
#define STORE(word, value) atomic_store_explicit(&(word), value, memory_order_release)

/* A stamp is the era plus an sq_recall. */
#define ERA_STEP 4

bool sq_memo_init(sq_memo *memo, const sq_seen *shape, size_t size_count) {
    memo->shape = *shape;
    memo->size_count = size_count;
    memo->slot_words = KEY + size_count + shape->record_words;
    atomic_init(&memo->era, ERA_STEP);
    memo->slots = calloc((SLOTS + WAYS) * memo->slot_words, sizeof *memo->slots);
    return memo->slots != NULL;
}

void sq_memo_free(sq_memo *memo) { free((void *)memo->slots); }

void sq_memo_forget_all(sq_memo *memo) { atomic_fetch_add(&memo->era, ERA_STEP); }

static _Atomic int64_t *first_slot(const sq_memo *memo, const int64_t *sizes) {
    uint64_t hash = 0;
    for (size_t at = 0; at < memo->size_count; at++)
        hash = ((hash ^ hash >> 32) + (uint64_t)sizes[at]) * 0x9e3779b97f4a7c15u;
    return memo->slots + (hash >> (64 - SLOT_BITS)) * memo->slot_words;
}

static bool has_key(const sq_memo *memo, _Atomic int64_t *slot, const int64_t *sizes) {
    for (size_t at = 0; at < memo->size_count; at++)
        if (LOAD(slot[KEY + at]) != sizes[at]) return false;
    return true;
}

sq_recall sq_memo_recall(const sq_memo *memo, const int64_t *sizes, bool is_call,
                         seqtune_decision *decision) {
    _Atomic int64_t *slot = first_slot(memo, sizes);
    int64_t era = LOAD(((sq_memo *)memo)->era), record[SQ_MAX_RECORD];
    for (int way = 0; way < WAYS; way++, slot += memo->slot_words) {
        int64_t sequence = LOAD(slot[SEQUENCE]), state = LOAD(slot[STAMP]) - era;
        if (state <= 0 || state >= ERA_STEP || !has_key(memo, slot, sizes)) continue;
        _Atomic int64_t *packed = slot + KEY + memo->size_count;
        for (size_t at = 0, count = memo->shape.record_words; at < count; at++)
            record[at] = LOAD(packed[at]);
        sq_countdown *countdown = (sq_countdown *)(intptr_t)LOAD(slot[COUNTDOWN]);
        if (sequence % 2 || LOAD(slot[SEQUENCE]) != sequence) break;
        if (countdown && is_call && !sq_countdown_passes(countdown)) break;
        if (countdown && !is_call && LOAD(countdown->awaits_timing)) state = SQ_SETTLED;
        sq_seen_unpack(&memo->shape, record, decision);
        return (sq_recall)state;
    }
    return SQ_FORGOTTEN;
}

void sq_memo_keep(sq_memo *memo, const int64_t *sizes, const seqtune_decision *decision,
                  sq_recall state, sq_countdown *countdown) {
    _Atomic int64_t *first = first_slot(memo, sizes), *slot = NULL;
    int64_t era = LOAD(memo->era), writes = 0, record[SQ_MAX_RECORD];
    for (size_t way = 0; way < WAYS; way++) {
        _Atomic int64_t *each = first + way * memo->slot_words;
        writes += LOAD(each[SEQUENCE]) / 2;
        if (LOAD(each[STAMP]) < era ? !slot : has_key(memo, each, sizes)) slot = each;
    }
    if (!slot) slot = first + (size_t)(writes % WAYS) * memo->slot_words; /* each in turn */
    sq_seen_pack(&memo->shape, decision, record);
    int64_t sequence = LOAD(slot[SEQUENCE]);
    STORE(slot[SEQUENCE], sequence + 1);
    STORE(slot[STAMP], era + state);
    STORE(slot[COUNTDOWN], (intptr_t)countdown);
    for (size_t at = 0; at < memo->size_count; at++) STORE(slot[KEY + at], sizes[at]);
    for (size_t at = 0; at < memo->shape.record_words; at++)
        STORE(slot[KEY + memo->size_count + at], record[at]);
    STORE(slot[SEQUENCE], sequence + 2);
}
