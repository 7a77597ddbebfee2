/* Loops are cut independently, so ragged edges are followed exactly, one loop at a time. */
#include "estimate/path.h"

typedef struct pieces {
    int count; /* of distinct extents: each level adds at most one */
    int64_t extent[SEQTUNE_MAX_LEVELS];
    float repeats[SEQTUNE_MAX_LEVELS];
} pieces;

/* Children take contiguous, even shares, so the short last block counts only where its child alone
 * has the most blocks. */
static void cut(pieces *p, int64_t block, int64_t ways) {
    float full = 0;
    int kept = 0;
    for (int at = 0; at < p->count; at++) {
        int64_t blocks = sq_ceil_div(p->extent[at], block);
        int64_t last = p->extent[at] - (blocks - 1) * block;
        int64_t share = ways == 1 ? blocks : sq_ceil_div(blocks, ways);
        bool has_last = last < block && blocks - (share - 1) * ways == 1;
        full += p->repeats[at] * (float)(share - has_last);
        if (has_last) p->extent[kept] = last, p->repeats[kept++] = p->repeats[at];
    }
    if (full > 0) p->extent[kept] = block, p->repeats[kept++] = full;
    p->count = kept;
}

void sq_path_trace(sq_path *path, const sq_nest *one, const seqtune_decision *decision) {
    int steps = path->steps = decision->step_count;
    path->loops = decision->tunable_count;
    for (int level = 0; level <= steps; level++) path->count[level] = path->ways[level] = 1;
    for (int loop = 0; loop < path->loops; loop++) {
        pieces p;
        p.count = 1, p.extent[0] = one->whole[loop], p.repeats[0] = 1;
        path->blocks[0][loop] = 1, path->extent[0][loop] = (float)p.extent[0];
        for (int step = 0; step < steps; step++) {
            cut(&p, decision->steps[step].tunables[loop], decision->steps[step].ways[loop]);
            float blocks = 0, extent = 0;
            for (int at = 0; at < p.count; at++)
                blocks += p.repeats[at], extent += p.repeats[at] * (float)p.extent[at];
            path->blocks[step + 1][loop] = blocks, path->extent[step + 1][loop] = extent;
            path->count[step + 1] *= blocks;
            path->ways[step] *= (float)decision->steps[step].ways[loop];
        }
        if (loop != one->vector_loop) continue;
        int64_t width = sq_vector_width(one->space);
        path->is_misaligned = false;
        for (int step = 0; step < steps; step++) {
            int64_t block = decision->steps[step].tunables[loop];
            path->is_misaligned |=
                block % width && block < sq_parent_block(one, decision, step)[loop];
        }
        path->vectors = 0;
        for (int at = 0; at < p.count; at++)
            path->vectors += p.repeats[at] * (float)sq_ceil_div(p.extent[at], width);
    }
}
