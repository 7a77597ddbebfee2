/* A GPU's speeds and limits, with a guess for each that its machine leaves unknown. */
#pragma once

#include "estimate/space.h"

/* The same on nearly every GPU. */
#define SQ_THREAD_REGISTERS 255.0f /* each of four bytes */
#define SQ_SCHEDULERS 4.0f         /* of a multiprocessor; each runs its own warps */
#define SQ_BANK_BYTES 128.0f       /* what shared memory delivers in one cycle */
#define SQ_VECTOR_BYTES 16.0f      /* the widest load of one thread */
#define SQ_SECTOR_BYTES 32.0f      /* the least that the L2 sends */
#define SQ_LINE_BYTES 128.0f

typedef struct sq_gpu {
    float multiprocessors, lanes, l2_bytes, memory_bandwidth;
    float cycle, latency; /* seconds; the second is of a load from the device's memory */
    /* Of one multiprocessor. */
    float flops, matrix_flops, shared_bandwidth, shared_bytes;
    float registers, resident_threads, resident_groups;
    /* As from Hopper on: four warps multiply together, straight from shared memory. */
    bool has_warp_groups;
} sq_gpu;

sq_gpu sq_gpu_of(const sq_space *space);
