/* A GPU's speeds and limits: its machine's, or else its architecture's. */
#pragma once

#include "estimate/constants.h"
#include "machine/machine.h"

/* The same on nearly every GPU. */
#define SQ_SCHEDULERS 4.0f    /* of a multiprocessor; each runs its own warps */
#define SQ_BANK_BYTES 128.0f  /* what shared memory delivers in one cycle */
#define SQ_WORD_BYTES 4.0f    /* a bank's width, and the least that is copied in the background */
#define SQ_VECTOR_BYTES 16.0f /* the widest load of one thread */
#define SQ_SECTOR_BYTES 32.0f /* the least that the L2 sends */
#define SQ_GPU_LINE_BYTES 128.0f
/* A matrix unit multiplies 16 x 8 outputs, 32 bytes deep. */
#define SQ_FRAGMENT_ROWS 16.0f
#define SQ_FRAGMENT_COLUMNS 8.0f
#define SQ_FRAGMENT_BYTES 32.0f

typedef struct sq_gpu {
    const sq_architecture *architecture;
    float multiprocessors, lanes;
    float cycle;        /* in seconds */
    float latency;      /* cycles for a load from the device's memory */
    float memory_bytes; /* that all of it delivers in a cycle */
    /* Of one multiprocessor, in a cycle. */
    float multiply_adds, matrix_multiply_adds, bank_bytes;
    float other_instruction; /* its time, in multiply-adds */
    /* Of one multiprocessor. */
    float shared_bytes, registers, resident_threads;
    /* The most that one work-group may have; 0 for no limit. */
    float group_threads, group_shared_bytes;
} sq_gpu;

/* The machine has a multiprocessor. */
void sq_gpu_init(sq_gpu *gpu, const sq_levels *machine, const sq_constants *c);
