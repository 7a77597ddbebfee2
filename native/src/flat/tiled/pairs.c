#include "flat/tiled/pairs.h"

#include <string.h>

#include "base/wide.h"

#define LANES 8 /* configurations whose terms stay in registers together */

/* Every function that passes one is inlined, so how it would be passed does not matter. */
#pragma GCC diagnostic ignored "-Wpsabi"
typedef float row __attribute__((vector_size(LANES * sizeof(float)), may_alias));
typedef int32_t whole_row __attribute__((vector_size(LANES * sizeof(int32_t))));

void sq_group_put(sq_group *groups, size_t index, const sq_member *member) {
    sq_group *group = &groups[index / SQ_GROUP];
    size_t start = index % SQ_GROUP;
    for (size_t at = start; at < (start ? start + 1 : SQ_GROUP); at++) {
        for (int entry = 0; entry < SQ_VECTOR; entry++)
            group->vectors[entry][at] = member->vector[entry];
        for (int loop = 0; loop < SEQTUNE_MAX_LOOPS; loop++) {
            group->first[loop][at] = member->tile.first[loop];
            group->last[loop][at] = member->tile.last[loop];
        }
        group->units[at] = member->tile.units, group->splits[at] = member->tile.splits;
        group->penalties[at] = member->penalty;
    }
}

void sq_group_get(const sq_group *groups, size_t index, sq_member *member) {
    const sq_group *group = &groups[index / SQ_GROUP];
    size_t at = index % SQ_GROUP;
    for (int entry = 0; entry < SQ_VECTOR; entry++)
        member->vector[entry] = group->vectors[entry][at];
    for (int loop = 0; loop < SEQTUNE_MAX_LOOPS; loop++) {
        member->tile.first[loop] = group->first[loop][at];
        member->tile.last[loop] = group->last[loop][at];
    }
    member->tile.units = group->units[at], member->tile.splits = group->splits[at];
    member->penalty = group->penalties[at];
}

SQ_INLINE row row_at(const float *values) { return *(const row *)values; }

/* Within 0.008 of log2, and 0 at 1. */
SQ_INLINE row rough_log(row value) {
    whole_row bits = (whole_row)value;
    row fraction = __builtin_convertvector(bits & 0x7fffff, row) * 0x1p-23f;
    return __builtin_convertvector((bits >> 23) - 127, row) +
           fraction * (1.3466f - 0.3466f * fraction);
}

/* Neither is negative, so their bits are in order. Comparing rows would not vectorise everywhere.
 */
SQ_INLINE row at_most(row value, float most) {
    whole_row bound = (whole_row)((row){0} + most), excess = ((whole_row)value & INT32_MAX) - bound;
    return (row)(bound + (excess & excess >> 31));
}

SQ_INLINE row rounded_up(row value) {
    return __builtin_convertvector(__builtin_convertvector(value * 0.999999f, whole_row), row) + 1;
}

/* How many times more work whole tiles are than the `share` of them that is needed. */
SQ_INLINE row padding(row share) {
    share = at_most(share, 0x1p16f);
    return rounded_up(share) / share;
}

/* A bit for each loop. */
typedef struct loop_sets {
    unsigned parallel, reductions; /* that the first tile cuts */
    unsigned inner;                /* that a later one cuts */
} loop_sets;

SQ_INLINE loop_sets sets_of(const sq_flat_tiling *tiling) {
    loop_sets sets = {0};
    for (int loop = 0; loop < tiling->tree.loop_count; loop++) {
        unsigned first = (unsigned)(tiling->blocks[0][loop].count != 0) << loop;
        sets.parallel |= tiling->tree.loops[loop].reduction ? 0 : first;
        sets.reductions |= tiling->tree.loops[loop].reduction ? first : 0;
        for (int depth = 1; depth < tiling->depth; depth++)
            sets.inner |= (unsigned)(tiling->blocks[depth][loop].count != 0) << loop;
    }
    return sets;
}

/* Of the LANES configurations from `from` on. */
SQ_INLINE void compute_terms(loop_sets sets, const float *extents, const sq_group *group,
                             size_t from, row terms[SQ_TERMS]) {
    const row ones = (row){0} + 1;
    row tiles = row_at(group->splits + from), across = ones, along = ones, inside = ones;
    row inner = ones;
    for (unsigned left = sets.inner; left; left &= left - 1) {
        int loop = __builtin_ctz(left);
        inner *= padding(extents[loop] / row_at(group->last[loop] + from));
    }
    for (unsigned left = sets.parallel | sets.reductions; left; left &= left - 1) {
        int loop = __builtin_ctz(left);
        row share = at_most(extents[loop] / row_at(group->first[loop] + from), 0x1p16f);
        row count = rounded_up(share);
        inside *= at_most(share, 1);
        if (sets.parallel >> loop & 1)
            across *= count / share, tiles *= count;
        else
            along *= count / share;
    }
    row waves = tiles / row_at(group->units + from);
    terms[0] = rough_log(across), terms[1] = rough_log(along);
    terms[2] = rough_log(padding(waves) * at_most(waves, 1));
    terms[3] = -rough_log(at_most(waves, 1));
    terms[4] = -rough_log(inside), terms[5] = sets.inner ? rough_log(inner) : (row){0};
    terms[6] = at_most((across - 1) * 0x1p23f, 1), terms[7] = at_most((along - 1) * 0x1p23f, 1);
}

void sq_group_terms(const sq_flat_tiling *tiling, const sq_group *group, const float *extents,
                    float terms[SQ_TERMS][SQ_GROUP]) {
    for (size_t from = 0; from < SQ_GROUP; from += LANES) {
        row some[SQ_TERMS];
        compute_terms(sets_of(tiling), extents, group, from, some);
        for (int term = 0; term < SQ_TERMS; term++)
            memcpy(terms[term] + from, &some[term], sizeof *some);
    }
}

SQ_INLINE void score(const sq_flat_tiling *tiling, const sq_group *groups, size_t count,
                     const sq_case *problem, float *scores) {
    loop_sets sets = sets_of(tiling);
    for (size_t done = 0; done < count; done += LANES) {
        const sq_group *group = groups + done / SQ_GROUP;
        size_t from = done % SQ_GROUP;
        row terms[SQ_TERMS], sums[2] = {row_at(group->penalties + from), {0}};
        compute_terms(sets, problem->extents, group, from, terms);
#pragma GCC unroll 24
        for (int entry = 0; entry < SQ_RANK; entry++)
            sums[entry & 1] += problem->vector[entry] * row_at(group->vectors[entry] + from);
#pragma GCC unroll 8
        for (int term = 0; term < SQ_TERMS; term++)
            sums[term & 1] += terms[term] * (problem->vector[SQ_RANK + term] +
                                             row_at(group->vectors[SQ_RANK + term] + from));
        row total = sums[0] + sums[1];
        memcpy(scores + done, &total, sizeof total);
    }
}

SQ_WIDE void score_wide(const sq_flat_tiling *tiling, const sq_group *groups, size_t count,
                        const sq_case *problem, float *scores) {
    score(tiling, groups, count, problem, scores);
}

void sq_groups_score(const sq_flat_tiling *tiling, const sq_group *groups, size_t count,
                     const sq_case *problem, float *scores) {
    if (sq_is_wide_cpu())
        score_wide(tiling, groups, count, problem, scores);
    else
        score(tiling, groups, count, problem, scores);
}
