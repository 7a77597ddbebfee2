/* What models and tuners hold, whatever the kernel's form. */
#pragma once

#include <stdatomic.h>

#include "graph/container.h"
#include "graph/graph.h"
#include "space/kernel.h"

/* What differs between flat and tree kernels. Sizes arrive positive, and in the kernel's order. */
typedef struct sq_form {
    /* Reads the form's metadata into `part`, checks the graph's widths, and sets `varying`. */
    seqtune_status (*load)(seqtune_model *model, seqtune_error *error);
    void (*unload)(void *part); /* also after a failed load; accepts NULL */
    /* How many bytes `bind` needs at tuner->part. They are aligned to 64, and not zeroed. */
    size_t (*bound_bytes)(const seqtune_model *model, const sq_levels *machine,
                          const seqtune_bind_options *options);
    seqtune_status (*bind)(seqtune_tuner *tuner, const seqtune_bind_options *options,
                           seqtune_error *error);
    seqtune_status (*decide)(const seqtune_tuner *tuner, const int64_t *sizes,
                             seqtune_decision *decision, seqtune_error *error);
    /* `capacity` is at least 1, and the first `capacity` entries may all be written. */
    seqtune_status (*top)(const seqtune_tuner *tuner, const int64_t *sizes,
                          seqtune_decision *decisions, size_t capacity, size_t stride,
                          size_t *count, seqtune_error *error);
    /* The decision's counts are known to be right. */
    seqtune_status (*check)(const seqtune_tuner *tuner, const int64_t *sizes,
                            const seqtune_decision *decision, seqtune_error *error);
} sq_form;

extern const sq_form sq_flat_form, sq_tree_form;

struct seqtune_model {
    atomic_size_t users;
    char *owned_bytes; /* the file; NULL if it is compiled in */
    sq_span file, kernel_text;
    sq_container container; /* zeroed for a declared model, whose file is only its kernel */
    sq_kernel kernel;
    size_t inputs, outputs; /* the graph's widths */
    size_t varying;         /* how many of the first inputs depend on the sizes */
    sq_graph *graph;        /* NULL if the host evaluates */
    seqtune_evaluator evaluator;
    const sq_form *form;
    void *part; /* the form's */
};

struct seqtune_tuner {
    atomic_size_t users;
    seqtune_model *model;
    uint8_t size_at[SEQTUNE_MAX_SIZES];    /* where the caller puts each of the kernel's sizes */
    int variant_choices[SQ_MAX_VARIANTS];  /* indices into each variant's values */
    int64_t variants[SQ_MAX_VARIANTS];     /* a scope's SQ_VARIANTS bank */
    int64_t references[SQ_MAX_REFERENCES]; /* its SQ_REFERENCES bank */
    sq_levels machine;
    const char *machine_name; /* only during bind */
    void *part;               /* the form's, inside the tuner's own allocation */
};

/* The model's graph on either engine, with the meanings that graph.h gives. */
size_t sq_model_bound_size(const seqtune_model *model);
void sq_model_fix(const seqtune_model *model, const float *fixed, float *bound);
/* False if the host's evaluator failed. Outputs may be NaN or infinite either way. */
bool sq_model_run(const seqtune_model *model, const float *bound, const float *varying,
                  float *outputs);

/* One more user; seqtune_tuner_free gives it back. */
seqtune_tuner *sq_tuner_retain(const seqtune_tuner *tuner);
/* Checks the caller's sizes, and copies them in the kernel's order. */
seqtune_status sq_tuner_sizes(const seqtune_tuner *tuner, const int64_t *given, size_t count,
                              int64_t *sizes, seqtune_error *error);
/* seqtune_tuner_check, for sizes that sq_tuner_sizes has already taken. */
seqtune_status sq_tuner_check(const seqtune_tuner *tuner, const int64_t *sizes,
                              const seqtune_decision *decision, seqtune_error *error);

/* Refuses a NULL, and a struct that was not set up with SEQTUNE_DECISION_INIT. */
seqtune_status sq_decision_usable(const seqtune_decision *decision, seqtune_error *error);
/* Compares tunables, ways and pipelines. */
bool sq_decision_equal(const seqtune_decision *a, const seqtune_decision *b);
/* Copies all but `size`. */
void sq_decision_copy(seqtune_decision *to, const seqtune_decision *from);

static inline seqtune_decision *sq_decision_at(seqtune_decision *first, size_t stride, size_t at) {
    return (seqtune_decision *)((char *)first + stride * at);
}
