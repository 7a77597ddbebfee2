/* The one table of GPUs: what an architecture fixes, and what Triton makes of it. The Python
 * binding reads this header too. */
#pragma once

#include <stdbool.h>

#define SQ_MAX_ARCHITECTURE 15 /* characters in a name */

/* How Triton pipelines the loads of a product's operands. */
typedef enum sq_pipeline {
    SQ_NO_PIPELINE,
    SQ_LAST_STAGE_IN_REGISTERS, /* but for a wide product, which reads shared memory itself */
    SQ_ALL_STAGES_PADDED
} sq_pipeline;

/* Of one multiprocessor. On AMD's GPUs that is a compute unit. */
typedef struct sq_architecture {
    const char *name;
    int lanes;
    int shared_kib;     /* for all its work-groups */
    int reserved_bytes; /* of those, that each work-group takes besides its own */
    int resident_threads;
    int resident_groups;
    int registers;            /* of 32 bits */
    int thread_registers;     /* the most that one thread may have */
    int multiply_adds;        /* float32, in a cycle */
    int matrix_multiply_adds; /* 16-bit with float32 sums, in a cycle */
    /* The rates at which Triton's products reach the matrix units, over that one; 0 if never. */
    float rate_16, rate_8, rate_tf32, rate_float32;
    int wide_warps;   /* the most warps with which a product is wide; 0 if none is */
    int wide_outputs; /* the most sums of a wide product; 0 for no limit */
    sq_pipeline pipeline;
    int transfers;      /* in a cycle of the memory clock that the driver reports */
    int units_as_one;   /* multiprocessors that the driver counts as one */
    float memory_bytes; /* that a typical board's memory gives it in a cycle */
} sq_architecture;

/* Row 0 has no name, and stands for any GPU of which little is known. NULL past the last. */
const sq_architecture *sq_architecture_at(int row);
/* The row of that name, or else of its maker's nearest earlier one. -1 if it is no such name as
 * "sm_90", "sm_90a" or "gfx942". */
int sq_architecture_find(const char *name);
/* For a machine that names none: the usual row with so many lanes and so much shared memory. */
int sq_architecture_guess(long long lanes, long long shared_bytes);

/* Of products with operands so wide, over that of 16-bit ones; 0 if they use no matrix units. */
float sq_matrix_rate(const sq_architecture *gpu, float element_bytes, bool is_exact);
/* Whether groups of four warps multiply a tile of so many rows straight from shared memory. */
bool sq_is_wide(const sq_architecture *gpu, float rows, float warps);
/* How many times one stage's bytes a pipeline of products takes in shared memory. */
float sq_held_stages(const sq_architecture *gpu, float stages, bool is_wide, float element_bytes);
