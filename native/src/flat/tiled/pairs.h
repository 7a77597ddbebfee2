/* The score of a case with a configuration, which is its log time up to the case's own constant.
 *
 * The graph gives each of the two a vector. Their first SQ_RANK entries are multiplied and summed.
 * The others are added, and weigh terms that a network learns badly but that are cheap to compute
 * exactly, such as how full the last wave is. */
#pragma once

#include "flat/tiled/tiled_inputs.h"

#define SQ_VECTOR 32
#define SQ_TERMS 8
#define SQ_RANK (SQ_VECTOR - SQ_TERMS)
#define SQ_PACK 32 /* configurations that are scored together */

typedef struct sq_pack {
    _Alignas(64) float vectors[SQ_VECTOR][SQ_PACK];
    float first[SEQTUNE_MAX_LOOPS][SQ_PACK], last[SEQTUNE_MAX_LOOPS][SQ_PACK];
    float units[SQ_PACK], splits[SQ_PACK];
    float penalties[SQ_PACK]; /* added to the scores */
} sq_pack;

/* One configuration's entries in a pack. */
typedef struct sq_member {
    float vector[SQ_VECTOR];
    sq_tile tile;
    float penalty;
} sq_member;

typedef struct sq_encoded_case {
    _Alignas(64) float vector[SQ_VECTOR];
    float extents[SEQTUNE_MAX_LOOPS];
} sq_encoded_case;

/* Sets entry `at` of an array of packs. The first of a pack fills all of it. */
void sq_pack_put(sq_pack *packs, size_t at, const sq_member *member);
void sq_pack_get(const sq_pack *packs, size_t at, sq_member *member);
/* In log2: the first tile's padding along the parallel loops, and along the reductions; the last
 * wave's; the units that stay idle; the first tile beyond the problem; the last tile's padding.
 * Then 1 if the first tile is ragged along a parallel loop, and 1 if along a reduction. */
void sq_pack_terms(const sq_flat_tiling *tiling, const sq_pack *pack, const float *extents,
                   float terms[SQ_TERMS][SQ_PACK]);
/* Scores the first `count` configurations. `scores` has room for whole packs. */
void sq_packs_score(const sq_flat_tiling *tiling, const sq_pack *packs, size_t count,
                    const sq_encoded_case *problem, float *scores);
