/* The cost model's constants for CPUs, and for the links above a CPU or a GPU. */
#pragma once

/* X(name, value) */
#define SQ_CPU_CONSTANTS(X)                                                                        \
    /* Factors on the machine's own speeds. A level's kind chooses its bandwidth's. */             \
    X(flops, 1)                                                                                    \
    X(cluster_bandwidth, 1)                                                                        \
    X(memory_bandwidth, 1)                                                                         \
    X(cache_bandwidth, 1)                                                                          \
    X(core_bandwidth, 1)                                                                           \
    X(latency, 1)                                                                                  \
    /* Starting work. */                                                                           \
    X(call_seconds, 3e-8f)                                                                         \
    X(fork_seconds, 1.1e-6f)                                                                       \
    X(thread_seconds, 1.5e-7f)                                                                     \
    X(message_latencies, 0.01f) /* that a cluster spends on each block of each child */            \
    X(child_latencies, 0.25f)   /* for each doubling of the children started */                    \
    /* Transfers. */                                                                               \
    X(saturation, 0.6f)      /* a part f of a memory's clients draws f^this of its bandwidth */    \
    X(line_bytes, 128)       /* wasted at the ends of each row that a cache holds */               \
    X(run_bytes, 300)        /* lost at the start of each run from main memory */                  \
    X(streams, 8)            /* rows that a prefetcher follows at once */                          \
    X(write_cost, 1)         /* of a byte written back from a cache, against one read */           \
    X(usable_cache, 1)       /* the part of a cache at which half of a working set stays */        \
    X(cache_exposure, 0.35f) /* the part of the shorter of work and transfer not hidden */         \
    X(pipeline_exposure, 0.08f)                                                                    \
    /* A CPU's leaf. Overheads are in vector operations. */                                        \
    X(leaf_overhead, 100)                                                                          \
    X(tile_overhead, 28)                                                                           \
    X(misalignment, 0.15f) /* more for each load, where blocks begin inside a vector */            \
    X(load_cost, 1)                                                                                \
    X(uncached_load_cost, 4) /* times more, on a leaf that is a whole memory */                    \
    X(chains, 8)             /* independent sums that keep the multipliers busy */                 \
    X(smt_gain, 0.15f)       /* of all a core's threads over one */                                \
    /* A tiling's loops and threads: round figures between least-squares fits to Halide and Numba  \
     * kernels on a Zen 5 and on a Zen 3, at other sizes than those of benchmarks/compilers, and   \
     * to a DGEMM on 80 Ice Lake cores. */                                                         \
    X(vector_use, 1)               /* the part of the lanes that the code's vectors have */        \
    X(pass_overhead, 12)           /* for each register tile, or each run of a plain loop */       \
    X(lane_sum_overhead, 4)        /* to add up a vector's lanes */                                \
    X(reorder_window, 64)          /* operations of the next passes that run beside this one */    \
    X(spill_operations, 8)         /* in each step, for each register too many */                  \
    X(stored_sum_operations, 1.2f) /* the most that this adds for each sum */                      \
    X(straddle_cost, 1)            /* more, for a stencil's load that lies in two lines */         \
    X(row_overhead, 2)             /* for each row that a register tile addresses */               \
    X(spare_chains, 1)             /* more than `chains`, that a compiler's schedule needs */      \
    X(conflict_free_rows,                                                                          \
      4) /* of those that fall into one set of a cache, the ones that always stay */               \
    X(plain_loop_cost, 1.5f)    /* against the same work in a register tile */                     \
    X(remainder_cost, 0.2f)     /* of an element after the last whole vector, in vectors */        \
    X(gather_cost, 2)           /* of an element that is loaded from a row of its own */           \
    X(strided_cost, 4)          /* the same in a plain loop, which is then not vectorised */       \
    X(translation_cost, 0.6f)   /* more, if the first TLB lacks its page */                        \
    X(packing_operations, 16)   /* for each vector that a first tile copies */                     \
    X(broadcast_packing, 0.12f) /* the part of that for an operand that is broadcast */            \
    X(task_overhead, 150)       /* for each first tile */                                          \
    X(queue_overhead, 1200)     /* more, if threads take turns at a queue */                       \
    X(pass_streams, 32)         /* as `streams`, for the rows of a register tile */                \
    X(cache_runs, 0.6f)         /* the part of `run_bytes` that the last-level cache loses */      \
    X(column_cost, 2)           /* of a line that is fetched for a walk down a column */           \
    X(conflict_cost, 12)        /* more, if that walk's rows evict one another */                  \
    X(socket_bandwidth, 1e11f)  /* bytes/s; the most, if the machine gives none */                 \
    X(straggling, 0.03f)        /* the tasks by which the last thread ends late */
