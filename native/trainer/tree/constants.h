/* The cost model's constants. Training on timings fits a factor for each. */
#ifndef SQ_CONSTANTS_H
#define SQ_CONSTANTS_H

/* X(name, value) */
#define SQ_CONSTANTS(X)                                                                            \
    /* Factors on the machine's own speeds. A level's kind chooses its bandwidth's. */             \
    X(flops, 1)                                                                                    \
    X(cluster_bandwidth, 1)                                                                        \
    X(memory_bandwidth, 1)                                                                         \
    X(cache_bandwidth, 1)                                                                          \
    X(core_bandwidth, 1)                                                                           \
    X(device_bandwidth, 1)                                                                         \
    X(multiprocessor_bandwidth, 1)                                                                 \
    X(latency, 1)                                                                                  \
    /* Starting work. */                                                                           \
    X(call_seconds, 3e-8f)                                                                         \
    X(fork_seconds, 1.2e-6f)                                                                       \
    X(thread_seconds, 1.5e-7f)                                                                     \
    X(launch_seconds, 6e-6f)                                                                       \
    X(child_latencies, 0.5f) /* to start each child of a cluster or a host */                      \
    /* Transfers. */                                                                               \
    X(saturation, 0.6f)      /* a part f of a memory's clients draws f^this of its bandwidth */    \
    X(line_bytes, 48)        /* wasted at the ends of each row that a cache holds */               \
    X(run_bytes, 200)        /* lost at the start of each run from main memory */                  \
    X(streams, 16)           /* rows that a prefetcher follows at once */                          \
    X(write_cost, 0.7f)      /* of a byte written back from a cache, against one read */           \
    X(usable_cache, 0.9f)    /* the part of a cache at which half of a working set stays */        \
    X(cache_exposure, 0.35f) /* the part of the shorter of work and transfer not hidden */         \
    X(pipeline_exposure, 0.08f)                                                                    \
    /* A CPU's leaf. Overheads are in vector operations. */                                        \
    X(leaf_overhead, 80)                                                                           \
    X(tile_overhead, 30)                                                                           \
    X(load_cost, 1)                                                                                \
    X(chains, 7)       /* independent sums that keep the multipliers busy */                       \
    X(smt_gain, 0.15f) /* of all a core's threads over one */                                      \
    /* A GPU's leaf. */                                                                            \
    X(thread_overhead, 12) /* operations for each block */                                         \
    X(warps, 12)           /* that keep a multiprocessor two thirds busy */                        \
    X(spill_cost, 2)

typedef struct sq_constants {
#define SQ_FIELD(name, value) float name;
    SQ_CONSTANTS(SQ_FIELD)
#undef SQ_FIELD
} sq_constants;

#endif
