/* A kernel, read from the text that a model carries as "seqtune.kernel". */
#pragma once

#include "machine/machine.h"
#include "space/expression.h"
#include "space/tree_allowed.h"

#define SQ_MAX_VARIANTS 16
#define SQ_MAX_REFERENCES 32
#define SQ_MAX_CONSTRAINTS 256
#define SQ_MAX_LABELS 4096
#define SQ_MAX_ARRAYS 16
#define SQ_MAX_RANK 8

/* A variant's values, or a tunable's [values], in the file's order. */
typedef struct sq_value_list {
    int count;
    int64_t *at;        /* integers, or indices of labels */
    const char **texts; /* each as a caller writes it */
} sq_value_list;

typedef struct sq_variant {
    const char *name;
    bool labelled;
    sq_value_list values; /* the first is the default */
} sq_variant;

/* "machine.leaves", or KIND.FIELD. */
typedef struct sq_reference {
    int kind; /* a seqtune_kind, or -1 for machine.leaves */
    int field;
} sq_reference;

typedef struct sq_loop {
    const char *name;
    int size; /* index of its size; its tunable has the loop's own index */
    bool reduction;
} sq_loop;

typedef struct sq_array {
    const char *name;
    bool read, written;
    int rank;
    sq_expression shape[SQ_MAX_RANK];
} sq_array;

/* A seqtune_rule with its names resolved. */
typedef struct sq_user_rule {
    unsigned kinds, loops; /* a bit for each that it is about; all bits if it names none */
    sq_allowed allowed;
    bool divides;
} sq_user_rule;

/* All zeros allows everything. */
typedef struct sq_user_rules {
    int count;
    unsigned untiled; /* a bit for each kind that the code has no tile for */
    bool one_buffer;
    sq_user_rule at[SEQTUNE_MAX_RULES];
} sq_user_rules;

typedef struct sq_kernel {
    char *storage; /* holds every string */
    const char *name, *task;
    int size_count, tunable_count, variant_count, label_count, constraint_count, reference_count;
    int loop_count; /* 0 for a flat kernel */
    int array_count;
    const char *sizes[SEQTUNE_MAX_SIZES];
    const char *tunables[SEQTUNE_MAX_TUNABLES];
    bool labelled[SEQTUNE_MAX_TUNABLES]; /* that tunable's values are indices of labels */
    const char **labels;                 /* one list for all tunables and variants */
    /* Where integers and labels mix, the integers are labels too. Expressions then see each such
     * label as its integer, and every other as a value of its own, near INT64_MIN. */
    bool has_integer_labels;
    int64_t *label_values;
    sq_value_list values[SEQTUNE_MAX_TUNABLES]; /* each is empty if the file lists none */
    sq_variant variants[SQ_MAX_VARIANTS];
    sq_expression *constraints;
    sq_reference references[SQ_MAX_REFERENCES];
    bool has_default;
    int64_t default_tunables[SEQTUNE_MAX_TUNABLES];
    struct sq_flat_tiling *tiling;      /* of a flat kernel, or NULL */
    sq_expression element_bytes, flops; /* of a tree kernel; a tiling has the first too */
    sq_loop loops[SEQTUNE_MAX_LOOPS];
    sq_array arrays[SQ_MAX_ARRAYS];
    sq_user_rules rules;
} sq_kernel;

#define SQ_TILING_DEPTH 4

enum {
    SQ_THREADS,
    SQ_BUFFERS,
    SQ_MATRIX_UNITS,
    SQ_INTERLEAVED,
    SQ_SPLITS,
    SQ_UNROLLED,
    SQ_SHARED_BYTES,
    SQ_TILING_KEYS
};
extern const char *const sq_tiling_key_names[SQ_TILING_KEYS];

/* What a flat kernel's tunables mean. An expression that the file leaves out has no operations. */
typedef struct sq_flat_tiling {
    sq_kernel tree;
    int depth; /* how many tiles */
    sq_expression sizes[SEQTUNE_MAX_SIZES];
    sq_expression blocks[SQ_TILING_DEPTH][SEQTUNE_MAX_LOOPS];
    sq_expression keys[SQ_TILING_KEYS];
    sq_expression transposed[SQ_MAX_ARRAYS]; /* that array's last two axes trade places in memory */
    bool is_tiled_1;  /* its model is not "tiled-2", and keeps the earlier rule for shared memory */
    bool reads_sizes; /* the tiles or their launch depend on the problem */
    bool mentions[SEQTUNE_MAX_TUNABLES]; /* that tunable */
    bool staged[SQ_MAX_ARRAYS];          /* a work-group holds that array's tile in shared memory */
    bool kept[SQ_MAX_ARRAYS];            /* no reduction changes that tile, so it has one buffer */
    int output;                          /* the first array that is written, or else 0 */
} sq_flat_tiling;

/* After a failure there is nothing to free. */
seqtune_status sq_kernel_parse(sq_span text, sq_kernel *kernel, seqtune_error *error);
void sq_kernel_free(sq_kernel *kernel);

/* The first constraint that does not hold, or NULL. With no sizes, it skips those that read any. */
static inline const sq_expression *sq_broken_constraint(const sq_kernel *kernel,
                                                        const sq_scope *scope) {
    unsigned unknown = scope->bank[SQ_SIZES] ? 0 : 1u << SQ_SIZES;
    for (int at = 0; at < kernel->constraint_count; at++) {
        const sq_expression *constraint = &kernel->constraints[at];
        if (!(constraint->uses & unknown) && !sq_expression_holds(constraint, scope))
            return constraint;
    }
    return NULL;
}

/* A tree kernel's array at these sizes and its variants' first values, up to `most`. */
int64_t sq_array_elements(const sq_kernel *tree, int array, const int64_t *sizes, int64_t most);

/* Reads "multiprocessor.bytes" and its like. */
seqtune_status sq_reference_parse(sq_span name, sq_reference *out, seqtune_error *error);
/* The values of the kernel's references on a machine: a scope's SQ_REFERENCES bank. */
seqtune_status sq_references_resolve(const sq_kernel *kernel, const sq_levels *machine,
                                     int64_t *values, seqtune_error *error);
