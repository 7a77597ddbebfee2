/* The loop of trained.py's timing, so that no Python is in it. */
#include <seqtune.h>
#include <time.h>

typedef seqtune_status decide_function(const seqtune_tuner *, const int64_t *, size_t,
                                       seqtune_decision *, seqtune_error *);

/* The CPU seconds of one decision, or -1 if one fails or is not the network's. */
double seconds_of(decide_function *decide, const seqtune_tuner *tuner, const int64_t *sizes,
                  size_t count, size_t calls) {
    seqtune_decision decision = {.size = sizeof decision};
    clock_t begun = clock();
    for (size_t at = 0; at < calls; at++)
        if (decide(tuner, sizes + at * count, count, &decision, NULL) ||
            decision.basis != SEQTUNE_LEARNED)
            return -1;
    return (double)(clock() - begun) / CLOCKS_PER_SEC / (double)calls;
}
