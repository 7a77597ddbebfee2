#include "flat/tiled/pairs.h"

#include <string.h>

#include "base/wide.h"

/* Each such loop becomes a few vector instructions, whose waits for divisions overlap. */
#define EACH_MEMBER for (size_t at = 0; at < SQ_PACK; at++)

void sq_pack_put(sq_pack *packs, size_t index, const sq_member *member) {
    sq_pack *pack = &packs[index / SQ_PACK];
    size_t start = index % SQ_PACK;
    for (size_t at = start; at < (start ? start + 1 : SQ_PACK); at++) {
        for (int entry = 0; entry < SQ_VECTOR; entry++)
            pack->vectors[entry][at] = member->vector[entry];
        for (int loop = 0; loop < SEQTUNE_MAX_LOOPS; loop++) {
            pack->first[loop][at] = member->tile.first[loop];
            pack->last[loop][at] = member->tile.last[loop];
        }
        pack->units[at] = member->tile.units, pack->splits[at] = member->tile.splits;
        pack->penalties[at] = member->penalty;
    }
}

void sq_pack_get(const sq_pack *packs, size_t index, sq_member *member) {
    const sq_pack *pack = &packs[index / SQ_PACK];
    size_t at = index % SQ_PACK;
    for (int entry = 0; entry < SQ_VECTOR; entry++)
        member->vector[entry] = pack->vectors[entry][at];
    for (int loop = 0; loop < SEQTUNE_MAX_LOOPS; loop++) {
        member->tile.first[loop] = pack->first[loop][at];
        member->tile.last[loop] = pack->last[loop][at];
    }
    member->tile.units = pack->units[at], member->tile.splits = pack->splits[at];
    member->penalty = pack->penalties[at];
}

/* Within 0.008 of log2, and 0 at 1. */
SQ_INLINE float rough_log(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    float fraction = (float)(bits & 0x7fffff) * 0x1p-23f;
    return (float)((bits >> 23) - 127) + fraction * (1.3466f - 0.3466f * fraction);
}

/* Of its magnitude. The bits are in order, and comparing floats would not vectorise. */
SQ_INLINE float at_most(float value, float most) {
    int32_t bits, bound;
    memcpy(&bits, &value, sizeof bits), memcpy(&bound, &most, sizeof bound);
    bits = (bits & INT32_MAX) < bound ? bits & INT32_MAX : bound;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SQ_INLINE float rounded_up(float value) { return (float)(int32_t)(value * 0.999999f) + 1; }

/* How many times more work whole tiles are than the `share` of them that is needed. */
SQ_INLINE float padding(float share) {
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

SQ_INLINE void compute_terms(loop_sets sets, const float *extents, const sq_pack *restrict pack,
                             float terms[restrict SQ_TERMS][SQ_PACK]) {
    float tiles[SQ_PACK], across[SQ_PACK], along[SQ_PACK], inside[SQ_PACK], inner[SQ_PACK];
    EACH_MEMBER tiles[at] = pack->splits[at], across[at] = along[at] = inside[at] = inner[at] = 1;
    for (unsigned left = sets.inner; left; left &= left - 1) {
        int loop = __builtin_ctz(left);
        EACH_MEMBER inner[at] *= padding(extents[loop] / pack->last[loop][at]);
    }
    for (unsigned left = sets.parallel | sets.reductions; left; left &= left - 1) {
        int loop = __builtin_ctz(left);
        float share[SQ_PACK], count[SQ_PACK];
        EACH_MEMBER {
            share[at] = at_most(extents[loop] / pack->first[loop][at], 0x1p16f);
            count[at] = rounded_up(share[at]);
            inside[at] *= at_most(share[at], 1);
        }
        if (sets.parallel >> loop & 1) {
            EACH_MEMBER across[at] *= count[at] / share[at], tiles[at] *= count[at];
        } else {
            EACH_MEMBER along[at] *= count[at] / share[at];
        }
    }
    EACH_MEMBER {
        float waves = tiles[at] / pack->units[at];
        terms[2][at] = rough_log(padding(waves) * at_most(waves, 1));
        terms[3][at] = -rough_log(at_most(waves, 1));
        terms[0][at] = rough_log(across[at]), terms[1][at] = rough_log(along[at]);
        terms[4][at] = -rough_log(inside[at]), terms[5][at] = 0;
        terms[6][at] = at_most((across[at] - 1) * 0x1p23f, 1);
        terms[7][at] = at_most((along[at] - 1) * 0x1p23f, 1);
    }
    if (sets.inner) EACH_MEMBER terms[5][at] = rough_log(inner[at]);
}

void sq_pack_terms(const sq_flat_tiling *tiling, const sq_pack *pack, const float *extents,
                   float terms[SQ_TERMS][SQ_PACK]) {
    compute_terms(sets_of(tiling), extents, pack, terms);
}

SQ_INLINE void score(const sq_flat_tiling *tiling, const sq_pack *restrict pack, size_t count,
                     const sq_encoded_case *restrict problem, float *restrict scores) {
    loop_sets sets = sets_of(tiling);
    for (size_t done = 0; done < count; done += SQ_PACK, pack++) {
        float terms[SQ_TERMS][SQ_PACK];
        compute_terms(sets, problem->extents, pack, terms);
        EACH_MEMBER {
            float sums[2] = {pack->penalties[at], 0};
#pragma GCC unroll 24
            for (int entry = 0; entry < SQ_RANK; entry++)
                sums[entry & 1] += problem->vector[entry] * pack->vectors[entry][at];
#pragma GCC unroll 8
            for (int term = 0; term < SQ_TERMS; term++)
                sums[term & 1] += terms[term][at] * (problem->vector[SQ_RANK + term] +
                                                     pack->vectors[SQ_RANK + term][at]);
            scores[done + at] = sums[0] + sums[1];
        }
    }
}

SQ_WIDE void score_wide(const sq_flat_tiling *tiling, const sq_pack *packs, size_t count,
                        const sq_encoded_case *problem, float *scores) {
    score(tiling, packs, count, problem, scores);
}

void sq_packs_score(const sq_flat_tiling *tiling, const sq_pack *packs, size_t count,
                    const sq_encoded_case *problem, float *scores) {
    if (sq_is_wide_cpu())
        score_wide(tiling, packs, count, problem, scores);
    else
        score(tiling, packs, count, problem, scores);
}
