/* A CPU as a tiling sees it: one node, with typical caches where the machine describes none. */
#pragma once

#include "estimate/constants.h"
#include "space/speeds.h"

#define SQ_CPU_CACHES 3

typedef struct sq_cpu_cache {
    float bytes, cores; /* its capacity, and the cores that share it */
    float bandwidth;    /* of the link that fills it, for one core; 0 if main memory does */
} sq_cpu_cache;

typedef struct sq_cpu {
    float cores, threads_per_core;
    float operation_seconds; /* of one multiply-add on a whole vector */
    float memory_bandwidth;  /* for all the cores, if the arrays are spread over all sockets */
    float most_bandwidth;    /* for any number of them, wherever the arrays are likely to lie */
    sq_cpu_cache caches[SQ_CPU_CACHES]; /* innermost first */
} sq_cpu;

/* The capacity of a level that is a cache; a typical one if `bytes` is unknown. */
static inline float sq_cache_capacity(int64_t kind, int64_t bytes) {
    if (bytes > 0) return (float)bytes;
    return kind == SEQTUNE_CACHE ? 0x1p24f : kind == SEQTUNE_CORE ? 0x1p19f : 0x1p15f;
}

sq_cpu sq_cpu_of(const sq_levels *machine, const sq_speeds *speeds, const sq_constants *c);
