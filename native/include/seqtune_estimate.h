/* The estimator: what one work-group does, in counts, and a machine give a launch's time.
 *
 * No kind of kernel is named, so any compiler can fill the counts in. The times are made to rank
 * the configurations of one kernel; docs/cost-model.md has the model and its limits. The rules at
 * the top of seqtune.h hold here too. */
#ifndef SEQTUNE_ESTIMATE_H
#define SEQTUNE_ESTIMATE_H

#include "seqtune.h"

#define SEQTUNE_COUNTS_INIT SEQTUNE_ZEROED_(seqtune_counts)
#define SEQTUNE_ESTIMATE_INIT SEQTUNE_ZEROED_(seqtune_estimate)

#ifdef __cplusplus
extern "C" {
#endif

typedef enum seqtune_product_flag {
    SEQTUNE_NO_MATRIX_UNITS =
        1,                  /* it must run on the ordinary multipliers, as exact float32 does */
    SEQTUNE_A_ALONG_M = 2,  /* A is contiguous in memory along m, and not along k */
    SEQTUNE_B_ALONG_N = 4,  /* B is contiguous along n, and not along k */
    SEQTUNE_A_COMPUTED = 8, /* A is a result that the threads hold, and was not just loaded */
    SEQTUNE_A_KEPT = 16     /* A is loaded once, before the loop that uses it */
} seqtune_product_flag;

/* A product of tiles, A[m, k] by B[k, n], that a work-group's threads do together. The estimator
 * works out which units do it, the padding, the loads of operands from shared memory, their
 * registers and the product's barrier: leave all those out of the other counts. */
typedef struct seqtune_product {
    float times; /* that one work-group does it */
    float m, n, k;
    float element_bytes; /* of an operand. 4 is tf32, unless SEQTUNE_NO_MATRIX_UNITS is set. */
    uint32_t flags;      /* of seqtune_product_flag */
    float
        warps_down; /* those that lie along m; 0 for Triton's choice for a product that is alone */
} seqtune_product;

/* Every count is finite and at least 0, and may be a mean. Only `groups` and `threads` are needed.
 */
typedef struct seqtune_counts {
    uint32_t size;

    /* The launch. */
    float groups;       /* work-groups in it */
    float threads;      /* of one work-group */
    float stages;       /* the depth of its pipelined loops; 0 or 1 for none */
    float longest;      /* the longest work-group's work, over the mean; 0 or 1 if all are alike */
    float busiest;      /* the most work-groups that one multiprocessor gets; 0 for an even share */
    float memory_bytes; /* that all work-groups read, plus that they write; each byte counts once */

    /* Instructions of one thread of the mean work-group, from its start to its end. */
    float steps;         /* iterations of its loops */
    float arithmetic;    /* on data. A multiply-add is one, and one on float64 is two. */
    float index;         /* on addresses and masks, before a compiler hoists or merges any */
    float special;       /* exponentials, roots, divisions and their like */
    float shuffles;      /* rounds of exchange between threads, each waiting for the last */
    float barriers;      /* of the whole work-group */
    float loads, stores; /* from and to the device's memory; one moves up to 16 bytes */
    float atomics;
    float shared_loads; /* from shared memory */

    /* What the mean work-group moves, from its start to its end. */
    float load_bytes, store_bytes; /* to and from the L2, in whole sectors of 32 bytes */
    float load_lines, store_lines; /* of 128 bytes, that those touch */
    float copied_bytes;            /* that its loads put into shared memory */
    float staged_bytes;            /* of those, the ones that pass through registers on the way */
    float bank_cycles; /* for which other accesses hold shared memory or the L1; 128 bytes each */

    /* Its waits for the device's memory. Loads that are issued together make one wait. */
    float waits;           /* for loads that were not issued ahead */
    float waited_loads;    /* the instructions of one thread that those wait for */
    float pipelined_waits; /* for loads that the pipeline issued ahead */

    /* The most that it holds at once. Registers are one thread's, of 32 bits. */
    float live_registers;     /* for sums and other data */
    float optional_registers; /* for what a compiler keeps if there is room, or else loads again */
    float step_loads;         /* one thread's load instructions in an iteration, each an address */
    float buffer_bytes; /* of shared memory, for one stage. The estimator counts the stages. */
    float shared_bytes; /* of shared memory, besides the pipeline's */

    /* What a compile reported, in place of the estimator's own figures; 0 if unknown. */
    float compiled_registers;    /* of one thread */
    float compiled_spill_bytes;  /* of one thread's stack; read only with `compiled_registers` */
    float compiled_shared_bytes; /* of one work-group, in all */

    /* On a CPU a group is a task that one thread runs, and `threads` are all that the code starts,
     * or 0 for as many as there are leaves. `busiest` is then a thread's, instructions work on
     * whole vectors, and `index` is all that does not run beside them. `load_bytes` and
     * `store_bytes` pass between the L1 and the L2, and `memory_bytes` are what misses the last
     * cache. Of the other counts it reads only `arithmetic`, `loads`, `stores` and these two, both
     * of the mean group. */
    float stalls;      /* multiply-adds that could be issued while others wait for their sums */
    float cache_bytes; /* between the L2 and the last cache */

    const seqtune_product *products; /* may be NULL if there are none */
    size_t product_count;
    size_t product_stride; /* sizeof(seqtune_product) */
} seqtune_counts;

/* The largest loss of a launch, or why there can be none. */
typedef enum seqtune_limit {
    SEQTUNE_WAVES = 0,      /* multiprocessors are idle in the last wave, or the only one */
    SEQTUNE_OCCUPANCY = 1,  /* too few warps hide the waits, or registers spill */
    SEQTUNE_BANDWIDTH = 2,  /* of the device's memory, the L2 or shared memory */
    SEQTUNE_ARITHMETIC = 3, /* the multipliers are busy */
    /* With these it cannot launch. */
    SEQTUNE_TOO_MANY_THREADS = 4,
    SEQTUNE_TOO_MUCH_SHARED_MEMORY = 5
} seqtune_limit;

typedef struct seqtune_estimate {
    uint32_t size;
    int32_t limit;  /* a seqtune_limit */
    double seconds; /* infinite if, and only if, it cannot launch */
    /* What the estimator took to be so. */
    float registers;       /* of one thread */
    float shared_bytes;    /* of one work-group */
    float resident_groups; /* on one multiprocessor at once */
} seqtune_estimate;

/* Allocates nothing. A launch that the machine would refuse is no error: see `seconds`. */
SEQTUNE_API seqtune_status seqtune_counts_estimate(const seqtune_counts *counts,
                                                   const seqtune_machine *machine,
                                                   seqtune_estimate *out, seqtune_error *error);
/* "waves", "occupancy", "memory", "arithmetic", "threads" or "shared_memory"; NULL past the last.
 */
SEQTUNE_API const char *seqtune_limit_name(seqtune_limit limit);

#ifdef __cplusplus
}
#endif

#endif
