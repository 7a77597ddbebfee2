#include "autotuner/neighbours.h"

#include "autotuner/forecast.h"
#include "autotuner/race.h"
#include "flat/offer.h"

#define CLOSE 0.1376f /* log2(1.1): sizes within 10% of a case's own may share it */
#define PROBES 256    /* configurations that must be as legal at a case's sizes as at these */

/* A block that divides one size and not the other, or a stride that is a power of two, changes
 * which configuration is fastest. */
bool sq_aligned_alike(const sq_history *history, int64_t a, int64_t b) {
    if (a <= 1 || b <= 1) return a == b;
    uint64_t x = (uint64_t)a | history->alignment, y = (uint64_t)b | history->alignment;
    return (x & -x) == (y & -y) && !(a & (a - 1)) == !(b & (b - 1));
}

bool sq_sizes_alike(const sq_history *history, const int64_t *a, const int64_t *b) {
    for (size_t at = 0; at < history->size_count; at++)
        if (!sq_aligned_alike(history, a[at], b[at]) ||
            fabsf(sq_size_log(a[at]) - sq_size_log(b[at])) > CLOSE)
            return false;
    return true;
}

/* Under "n % tile == 0", 990 and 1010 are alike, but have different configurations to try. A tree
 * kernel's blocks follow its sizes, so there the model must give both the same answer. */
static bool offers_the_same(const sq_history *history, const sq_case *own, const int64_t *sizes,
                            const seqtune_decision *first) {
    const seqtune_tuner *tuner = history->tuner;
    seqtune_decision other;
    other.size = sizeof other;
    if (first->step_count) {
        if (tuner->model->form->decide(tuner, own->sizes, &other, NULL) ||
            !sq_decision_equal(first, &other))
            return false;
    } else {
        if (!((const sq_flat_model *)tuner->model->part)->reads_sizes) return true;
        if (!sq_flat_permits(tuner, own->sizes, first->tunables)) return false;
        uint32_t count = ((const sq_flat_tuner *)tuner->part)->offered_count;
        for (uint32_t at = 0; at < count && at < PROBES; at++)
            if (sq_offer_at(tuner, sizes, at, other.tunables) != SQ_NO_CANDIDATE &&
                !sq_flat_permits(tuner, own->sizes, other.tunables))
                return false;
    }
    for (uint32_t at = 0; at < own->trial_count; at++) {
        sq_seen_get(&history->configurations, own->trials[at].configuration, &other);
        if (own->trials[at].legal && sq_tuner_check(tuner, sizes, &other, NULL)) return false;
    }
    return true;
}

/* Processes that ran at the same time may have left cases that overlap. A case with exactly these
 * sizes comes first, then one that has a winner, and then the nearest. */
int sq_case_find(const sq_history *history, const int64_t *sizes, const seqtune_decision *first) {
    int number = sq_history_case(history, sizes);
    if (number >= 0) return number;
    size_t count = history->size_count;
    float logs[SEQTUNE_MAX_SIZES], least = INFINITY;
    sq_history_logs(history, sizes, logs);
    for (size_t at = 0; at < history->case_count; at++) {
        const float *own_logs = history->case_logs + at * count;
        float gap = 0;
        for (size_t size = 0; size < count && gap <= CLOSE; size++) {
            float own_gap = fabsf(own_logs[size] - logs[size]);
            if (own_gap > gap) gap = own_gap;
        }
        const sq_case *own = history->cases[at];
        if (gap > CLOSE || !sq_sizes_alike(history, own->sizes, sizes)) continue;
        if (!sq_race_winner(history, own)) gap += 2 * CLOSE;
        if (gap < least && offers_the_same(history, own, sizes, first))
            least = gap, number = (int)at;
    }
    return number;
}

size_t sq_cases_near(const sq_history *history, const sq_case *own, const int64_t *sizes,
                     size_t most, sq_case **found, float *distances) {
    size_t count = history->size_count, kept = 0;
    float logs[SEQTUNE_MAX_SIZES];
    sq_history_logs(history, sizes, logs);
    for (size_t at = 0; at < history->case_count; at++) {
        const float *other_logs = history->case_logs + at * count;
        if (kept == most && sq_least_distance(count, logs, other_logs) >= distances[kept - 1])
            continue;
        sq_case *other = history->cases[at];
        if (other == own || other->trial_count < 2) continue;
        float distance = sq_case_distance(count, sizes, logs, other->sizes, other_logs);
        if (kept == most && distance >= distances[kept - 1]) continue;
        size_t place = kept < most ? kept++ : kept - 1;
        for (; place && distances[place - 1] > distance; place--)
            distances[place] = distances[place - 1], found[place] = found[place - 1];
        distances[place] = distance, found[place] = other;
    }
    return kept;
}
