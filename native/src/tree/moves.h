/* A decision's neighbours: one small change at one level, and the levels below decided again. */
#ifndef SQ_MOVES_H
#define SQ_MOVES_H

#include "tree/walk.h"

/* At each step, for each loop: halve or double its block, drop or add a factor of its ways, or
 * move one to the next or the previous loop. Last: use the other number of buffers. */
enum { SQ_HALVE, SQ_DOUBLE, SQ_DROP, SQ_ADD_WAYS, SQ_PASS_ON, SQ_PASS_BACK, SQ_LOOP_MOVES };
#define SQ_STEP_MOVES(loops) (SQ_LOOP_MOVES * (loops) + 1)
#define SQ_MAX_MOVES (SQ_MAX_STEPS * SQ_STEP_MOVES(SEQTUNE_MAX_LOOPS))

/* How much a move paid off in training is kept for each pair of kinds, a level's and its
 * children's. */
#define SQ_KIND_PAIRS 49
int sq_move_class(const sq_rules *rules, int move);

/* Moves are numbered from 0 to steps * SQ_STEP_MOVES(loops). With no policy, the levels below stay
 * as near to what they were as is legal. False if the move changes nothing. */
bool sq_move(const sq_policy *policy, const sq_problem *problem, const seqtune_decision *from,
             int move, seqtune_decision *to);

#endif
