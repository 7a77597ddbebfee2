/* Decisions as values. */
#include <string.h>

#include "tuner/tuner.h"

bool sq_decision_equal(const seqtune_decision *a, const seqtune_decision *b) {
    if (a->tunable_count != b->tunable_count || a->step_count != b->step_count) return false;
    size_t bytes = (size_t)a->tunable_count * sizeof *a->tunables;
    for (int at = 0; at < a->step_count; at++) {
        const seqtune_step *x = &a->steps[at], *y = &b->steps[at];
        if (x->pipeline != y->pipeline || memcmp(x->tunables, y->tunables, bytes) ||
            memcmp(x->ways, y->ways, bytes))
            return false;
    }
    return a->step_count || !memcmp(a->tunables, b->tunables, bytes);
}

void sq_decision_copy(seqtune_decision *to, const seqtune_decision *from) {
    if (to == from) return;
    size_t bytes = (size_t)from->tunable_count * sizeof *from->tunables;
    to->basis = from->basis;
    to->tunable_count = from->tunable_count;
    to->step_count = from->step_count;
    if (!from->step_count) memcpy(to->tunables, from->tunables, bytes);
    for (int at = 0; at < from->step_count; at++) {
        seqtune_step *x = &to->steps[at];
        const seqtune_step *y = &from->steps[at];
        x->level = y->level;
        x->pipeline = y->pipeline;
        x->footprint_bytes = y->footprint_bytes;
        memcpy(x->tunables, y->tunables, bytes);
        memcpy(x->ways, y->ways, bytes);
    }
}

const char *seqtune_basis_name(seqtune_basis basis) {
    static const char names[][16] = {"learned", "extrapolated", "fallback", "estimated"};
    return (size_t)basis < sizeof names / sizeof *names ? names[basis] : NULL;
}
