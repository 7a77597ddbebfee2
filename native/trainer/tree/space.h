/* What the trainer does with the cases of a tree kernel. */
#pragma once

#include "estimate/space.h"
#include "random.h"
#include "tree/tree.h"
#include "tree_api.h"

/* False if the sizes overflow, or nothing fits. */
bool sq_nest_at(sq_nest *one, const sq_cases *cases, size_t index);

/* Between rows of integers and decisions. Reading neither checks nor sets footprints. */
void sq_mapping_read(const sq_problem *problem, const int64_t *mapping, seqtune_decision *decision);
void sq_mapping_write(const seqtune_decision *decision, int64_t *mapping);

void sq_random_decision(const sq_problem *problem, sq_random *random, seqtune_decision *decision);
void sq_optimise(const sq_nest *one, sq_random *random, size_t effort, seqtune_decision *decision);
