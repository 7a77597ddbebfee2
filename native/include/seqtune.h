/* libseqtune: tunables for a problem size and a machine, from a model trained offline.
 *
 *     load a model -> bind it to a machine -> decide
 *
 * Rules for the whole interface:
 *   - A call that can fail returns a status. Its last argument, which may be NULL, receives the
 *     message. A failed call leaves its other outputs untouched, unless its comment says otherwise.
 *   - Whoever receives an object through `out` frees it with its type's `_free`, which accepts
 *     NULL. Objects keep alive what they need, so they are freed in any order.
 *   - A returned string belongs to the object that returned it, and lives as long.
 *   - Machines, models, tuners and predictors never change: any thread may use them at any time.
 *     A search belongs to one thread at a time.
 *   - A struct's first field is its size, set by its _INIT macro; an array of structs comes with
 *     its stride. Later releases only append fields, enumerators and functions.
 *   - A text writer stores the length it needs, with the final NUL, in `needed`, and returns
 *     SEQTUNE_SHORT_BUFFER if `capacity` is less. Pass a capacity of 0 to ask.
 *   - The library never aborts, prints or starts a thread. It writes no file but an autotuner's
 *     store, where the program or SEQTUNE_STORE names one.
 */
#ifndef SEQTUNE_H
#define SEQTUNE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define SEQTUNE_API __attribute__((visibility("default")))
#else
#define SEQTUNE_API
#endif

#ifdef __cplusplus
#define SEQTUNE_ZEROED_(type)                                                                      \
    ([] {                                                                                          \
        type zeroed{};                                                                             \
        zeroed.size = sizeof(type);                                                                \
        return zeroed;                                                                             \
    }())
#else
#define SEQTUNE_ZEROED_(type)                                                                      \
    { .size = sizeof(type) }
#endif
#define SEQTUNE_ERROR_INIT SEQTUNE_ZEROED_(seqtune_error)
#define SEQTUNE_PROBE_OPTIONS_INIT SEQTUNE_ZEROED_(seqtune_probe_options)
#define SEQTUNE_EVALUATOR_INIT SEQTUNE_ZEROED_(seqtune_evaluator)
#define SEQTUNE_DECLARATION_INIT SEQTUNE_ZEROED_(seqtune_declaration)
#define SEQTUNE_TILING_INIT SEQTUNE_ZEROED_(seqtune_tiling)
#define SEQTUNE_BIND_OPTIONS_INIT SEQTUNE_ZEROED_(seqtune_bind_options)
#define SEQTUNE_DECISION_INIT SEQTUNE_ZEROED_(seqtune_decision)
/* A level of this kind, with every other field unknown. */
#define SEQTUNE_LEVEL_INIT(kind)                                                                   \
    { (kind), -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1 }

#ifdef __cplusplus
extern "C" {
#endif

#define SEQTUNE_ABI_VERSION 1
#define SEQTUNE_UNKNOWN -1
#define SEQTUNE_MAX_LEVELS 16
#define SEQTUNE_MAX_LOOPS 8
#define SEQTUNE_MAX_SIZES 32
#define SEQTUNE_MAX_TUNABLES 64
#define SEQTUNE_MAX_RULES 64
#define SEQTUNE_MAX_TILES 4
#define SEQTUNE_MAX_RANK 8

typedef struct seqtune_machine seqtune_machine;
typedef struct seqtune_model seqtune_model;
typedef struct seqtune_tuner seqtune_tuner;
typedef struct seqtune_search seqtune_search;
typedef struct seqtune_predictor seqtune_predictor;

/* ---- Statuses and versions ---- */

typedef enum seqtune_status {
    SEQTUNE_OK = 0,
    SEQTUNE_BAD_ARGUMENT = 1, /* a NULL, a struct with no size, a time that is not positive */
    SEQTUNE_NO_MEMORY = 2,
    SEQTUNE_UNREADABLE = 3,        /* the file is missing, or cannot be read */
    SEQTUNE_BAD_MODEL = 4,         /* cut, damaged, or not written by seqtune */
    SEQTUNE_NEWER_FORMAT = 5,      /* written by a later seqtune */
    SEQTUNE_UNSUPPORTED_GRAPH = 6, /* needs a seqtune_evaluator */
    SEQTUNE_BAD_MACHINE = 7,       /* malformed, or lacks what a constraint names */
    SEQTUNE_BAD_SIZE = 8,          /* missing, not positive, or overflowing */
    SEQTUNE_UNKNOWN_NAME = 9,
    SEQTUNE_NOTHING_FITS = 10, /* no legal decision exists */
    SEQTUNE_ILLEGAL = 11,      /* this decision breaks a constraint */
    SEQTUNE_SHORT_BUFFER = 12,
    SEQTUNE_EXHAUSTED = 13,  /* a search has nothing to give */
    SEQTUNE_PAST_LIMIT = 14, /* the input is larger than a documented limit */
    SEQTUNE_UNWRITABLE = 15  /* a store's folder is full or read-only */
} seqtune_status;

typedef struct seqtune_error {
    uint32_t size;
    char message[508]; /* NUL-terminated; written only by a call that fails */
} seqtune_error;

/* The SEQTUNE_ABI_VERSION that the library was built with. */
SEQTUNE_API int seqtune_abi_version(void);
/* The release, such as "1.0.0". */
SEQTUNE_API const char *seqtune_version(void);
/* The enumerator in lower case with no prefix, such as "nothing_fits". */
SEQTUNE_API const char *seqtune_status_name(seqtune_status status);

/* ---- Machines: a tree of memories, one entry per level, root first ---- */

typedef enum seqtune_kind {
    SEQTUNE_CLUSTER = 0,
    SEQTUNE_MEMORY = 1,
    SEQTUNE_CACHE = 2,
    SEQTUNE_CORE = 3,
    SEQTUNE_DEVICE = 4,
    SEQTUNE_MULTIPROCESSOR = 5,
    SEQTUNE_THREAD = 6
} seqtune_kind;

/* Every field but `kind` is positive, or SEQTUNE_UNKNOWN. Zero is refused. */
typedef struct seqtune_level {
    int64_t kind;        /* a seqtune_kind */
    int64_t children;    /* children of one node; required, but SEQTUNE_UNKNOWN on the leaf */
    int64_t bytes;       /* capacity of one memory of this level */
    int64_t lanes;       /* SIMD width in float32 elements, or warp width in threads */
    int64_t cache_bytes; /* a hardware cache beside this memory */
    int64_t alignment;   /* bytes; every array in this memory is rounded up to it */
    double bandwidth;    /* bytes/s between one such memory and all its children together */
    double latency;      /* seconds for one transfer to a child to start */
    double flops;        /* float32 peak of one node's whole subtree, per second */
    /* Appended after 1.0.0. Here 0 is unknown too, as a shorter initialiser leaves it. */
    int64_t registers;        /* 32-bit registers of one multiprocessor */
    int64_t resident_threads; /* most threads on one multiprocessor at once, of all work-groups */
    double matrix_flops;      /* 16-bit peak of the matrix units in one node's subtree */
} seqtune_level;

typedef struct seqtune_probe_options {
    uint32_t size;
    const char *root;    /* the folder that holds sys/ and proc/; NULL for "/" */
    const int32_t *cpus; /* CPU numbers that replace the caller's affinity; NULL to keep it */
    size_t cpu_count;
} seqtune_probe_options;

/* `name` may be NULL. `stride` is sizeof(seqtune_level). */
SEQTUNE_API seqtune_status seqtune_machine_create(const char *name, const seqtune_level *levels,
                                                  size_t count, size_t stride,
                                                  seqtune_machine **out, seqtune_error *error);
SEQTUNE_API seqtune_status seqtune_machine_parse_sequoia(const char *text, size_t length,
                                                         seqtune_machine **out,
                                                         seqtune_error *error);
/* Describes the CPUs that the caller may use now. `options` may be NULL. */
SEQTUNE_API seqtune_status seqtune_machine_probe(const seqtune_probe_options *options,
                                                 seqtune_machine **out, seqtune_error *error);
/* A copy of a GPU's machine that names its architecture as a compiler does: "sm_90", "gfx942". */
SEQTUNE_API seqtune_status seqtune_machine_with_architecture(const seqtune_machine *machine,
                                                             const char *architecture,
                                                             seqtune_machine **out,
                                                             seqtune_error *error);
SEQTUNE_API void seqtune_machine_free(seqtune_machine *machine);

SEQTUNE_API const char *seqtune_machine_name(const seqtune_machine *machine);
/* NULL if it is unknown. */
SEQTUNE_API const char *seqtune_machine_architecture(const seqtune_machine *machine);
SEQTUNE_API int64_t seqtune_machine_leaves(const seqtune_machine *machine);
/* Copies up to `capacity` levels, root first, and returns how many the machine has. */
SEQTUNE_API size_t seqtune_machine_levels(const seqtune_machine *machine, seqtune_level *levels,
                                          size_t capacity, size_t stride);
SEQTUNE_API seqtune_status seqtune_machine_write_sequoia(const seqtune_machine *machine, char *text,
                                                         size_t capacity, size_t *needed,
                                                         seqtune_error *error);
/* The name and every known field, exactly, as a file for Machine.load and the command line. */
SEQTUNE_API seqtune_status seqtune_machine_write_toml(const seqtune_machine *machine, char *text,
                                                      size_t capacity, size_t *needed,
                                                      seqtune_error *error);
/* "cluster", "memory" and so on; NULL past the last kind. */
SEQTUNE_API const char *seqtune_kind_name(seqtune_kind kind);

/* ---- Models: one ONNX file per kernel ---- */

/* Runs a graph in the library's place. The loaders copy this struct. */
typedef struct seqtune_evaluator {
    uint32_t size;
    void *context;
    /* One row in, one row out; called from every thread that decides. Returns 0 on success.
     * After a failure the decision is still legal, and its basis is SEQTUNE_FALLBACK. */
    int (*run)(void *context, const float *features, size_t feature_count, float *outputs,
               size_t output_count);
    /* May be NULL. Called once, when the model's last user is freed; not after a failed load. */
    void (*release)(void *context);
} seqtune_evaluator;

typedef enum seqtune_role {
    SEQTUNE_SIZES = 0,
    SEQTUNE_TUNABLES = 1,
    SEQTUNE_LOOPS = 2, /* a flat kernel has none; a tree kernel has one per tunable */
    SEQTUNE_VARIANTS = 3
} seqtune_role;

/* In all three, `evaluator` is NULL for the library's own. The model copies `bytes`. */
SEQTUNE_API seqtune_status seqtune_model_load(const char *path, const seqtune_evaluator *evaluator,
                                              seqtune_model **out, seqtune_error *error);
SEQTUNE_API seqtune_status seqtune_model_load_memory(const void *bytes, size_t length,
                                                     const seqtune_evaluator *evaluator,
                                                     seqtune_model **out, seqtune_error *error);
SEQTUNE_API seqtune_status seqtune_model_load_builtin(const char *name,
                                                      const seqtune_evaluator *evaluator,
                                                      seqtune_model **out, seqtune_error *error);
SEQTUNE_API void seqtune_model_free(seqtune_model *model);

/* A tunable has either `count` integers or `count` labels. Its layout is final. */
typedef struct seqtune_tunable {
    const char *name;
    const int64_t *values;
    const char *const *labels;
    size_t count;
} seqtune_tunable;

/* One dimension of what a tiled kernel computes. Its layout is final. */
typedef struct seqtune_loop {
    const char *name;   /* stands for its extent, or a tile's, in `shape` and `flops` */
    const char *extent; /* an expression over the kernel's sizes */
    const char *role;   /* "parallel" or "reduction"; or "whole" if no tile cuts it, as a filter */
    const char *blocks[SEQTUNE_MAX_TILES]; /* each tile's extent, outermost first, up to a NULL */
} seqtune_loop;

/* Its layout is final. */
typedef struct seqtune_array {
    const char *name;
    const char *access;                  /* "in", "out" or "inout" */
    const char *shape[SEQTUNE_MAX_RANK]; /* in row-major order, up to a NULL */
} seqtune_array;

/* What the tunables mean, as a kernel file's [tiling] says it. Numbers are expressions. */
typedef struct seqtune_tiling {
    uint32_t size;
    const seqtune_loop *loops;
    size_t loop_count;
    const seqtune_array *arrays;
    size_t array_count;
    const char *flops, *element_bytes;
    const char *const *keys; /* any others of a [tiling], such as "threads" */
    const char *const *values;
    size_t key_count;
} seqtune_tiling;

typedef struct seqtune_declaration {
    uint32_t size;
    const char *name;
    const char *const *sizes; /* their names */
    size_t size_count;
    const seqtune_tunable *tunables;
    size_t tunable_count;
    const char *const *constraints; /* expressions, as in a kernel file */
    size_t constraint_count;
    const seqtune_tiling *tiling; /* may be NULL */
} seqtune_declaration;

/* A flat kernel's model with no training. With a tiling, it answers with the configuration whose
 * estimate is least, and its basis is SEQTUNE_ESTIMATED. With none, it is for a search or an
 * autotuner: it answers with each tunable's first value, if that is legal, as a SEQTUNE_FALLBACK.
 */
SEQTUNE_API seqtune_status seqtune_model_declare(const seqtune_declaration *kernel,
                                                 seqtune_model **out, seqtune_error *error);

/* The name of a model that is compiled in; NULL past the last. */
SEQTUNE_API const char *seqtune_builtin_name(size_t index);
/* The ONNX file of a model that is compiled in, for an evaluator; NULL for an unknown name. */
SEQTUNE_API const void *seqtune_builtin_bytes(const char *name, size_t *length);

/* The model's file, which the loaders read: ONNX, or a declared model's kernel as text. */
SEQTUNE_API const void *seqtune_model_bytes(const seqtune_model *model, size_t *length);
SEQTUNE_API const char *seqtune_model_kernel(const seqtune_model *model);
SEQTUNE_API size_t seqtune_model_count(const seqtune_model *model, seqtune_role role);
/* Names come in the kernel's order; NULL past the last. */
SEQTUNE_API const char *seqtune_model_name(const seqtune_model *model, seqtune_role role,
                                           size_t index);
/* A flat kernel's labels, such as "dynamic", are numbered from 0. Returns the label that `value`
 * stands for, or NULL if that tunable's values are integers or `value` is past the last. */
SEQTUNE_API const char *seqtune_model_label(const seqtune_model *model, size_t tunable,
                                            int64_t value);

/* ---- Tuners: a model bound to a machine ---- */

/* What a tree kernel's code demands of its blocks. A field that is NULL or 0 demands nothing. */
typedef struct seqtune_rule {
    const char *kind; /* of the memory that holds the block, such as "core"; NULL for all */
    const char *loop; /* NULL for all */
    int64_t multiple_of, at_least, at_most; /* in elements */
    int32_t power_of_two;
    int32_t divides; /* the block divides its parent's */
} seqtune_rule;

typedef struct seqtune_bind_options {
    uint32_t size;
    /* The order in which the caller will pass sizes; NULL for the kernel's order. */
    const char *const *size_names;
    size_t size_count;
    /* Values are labels, or integers in decimal. A variant left out takes its first value. */
    const char *const *variant_names;
    const char *const *variant_values;
    size_t variant_count;
    /* A flat kernel's permitted configurations: `allow_count` rows, each with a value for every
     * tunable in the kernel's order. NULL permits all. A model learned from timings alone ranks
     * the rows that were never timed last. If no row was timed or is among the kernel's values, its
     * status is SEQTUNE_UNKNOWN_NAME. */
    const int64_t *allow;
    size_t allow_count;
    /* What a tree kernel's code can run, beyond what the kernel's file says. A block may exceed its
     * parent's, up to the next value that the rules allow: the code masks the edge. */
    const seqtune_rule *rules;
    size_t rule_count;
    size_t rule_stride; /* sizeof(seqtune_rule) */
    /* The kinds of memory that the code has a tile for; NULL for all. Others only spread work. */
    const char *const *tiled;
    size_t tiled_count;
    int64_t max_pipeline; /* the most buffers that the code can use; 0 for any */
} seqtune_bind_options;

typedef enum seqtune_basis {
    SEQTUNE_LEARNED = 0,
    SEQTUNE_EXTRAPOLATED = 1, /* outside the trained sizes or machines */
    SEQTUNE_FALLBACK = 2,     /* the hand rule or a safe configuration, not the model */
    SEQTUNE_ESTIMATED = 3 /* by a tiling's estimates: it is declared, or far from its training */
} seqtune_basis;

/* What one inner level does. Entries follow the kernel's loops. Its layout is final. */
typedef struct seqtune_step {
    int32_t level;           /* Sequoia's number: the leaf is 0 */
    int32_t pipeline;        /* buffers: 1 or 2 */
    int64_t footprint_bytes; /* held in one memory of the level below, all buffers together */
    int64_t tunables[SEQTUNE_MAX_LOOPS]; /* block sizes, in elements */
    int64_t ways[SEQTUNE_MAX_LOOPS];     /* children that each loop is spread over */
} seqtune_step;

/* Plain data: copy it, store it, or fill one in for seqtune_tuner_check. Entries past the counts
 * are never read or written. */
typedef struct seqtune_decision {
    uint32_t size;
    int32_t basis;                              /* a seqtune_basis */
    int32_t tunable_count;                      /* of `tunables`, or of each step */
    int32_t step_count;                         /* 0 for a flat kernel */
    int64_t tunables[SEQTUNE_MAX_TUNABLES];     /* a flat kernel's answer */
    seqtune_step steps[SEQTUNE_MAX_LEVELS - 1]; /* a tree kernel's answer, root first */
} seqtune_decision;

/* Cheap: when the machine changes, describe it again and bind again. `options` may be NULL. */
SEQTUNE_API seqtune_status seqtune_model_bind(const seqtune_model *model,
                                              const seqtune_machine *machine,
                                              const seqtune_bind_options *options,
                                              seqtune_tuner **out, seqtune_error *error);
SEQTUNE_API void seqtune_tuner_free(seqtune_tuner *tuner);
/* The value that a variant was bound to, as text; NULL past the last variant. */
SEQTUNE_API const char *seqtune_tuner_variant(const seqtune_tuner *tuner, size_t index);

/* Allocates nothing and takes no lock. */
SEQTUNE_API seqtune_status seqtune_tuner_decide(const seqtune_tuner *tuner, const int64_t *sizes,
                                                size_t size_count, seqtune_decision *decision,
                                                seqtune_error *error);
/* Up to `capacity` distinct legal decisions, decide's own first. `stride` is
 * sizeof(seqtune_decision), and the entries need no _INIT. Those past `count` may be overwritten.
 * A tree kernel gives at most 4096. */
SEQTUNE_API seqtune_status seqtune_tuner_top(const seqtune_tuner *tuner, const int64_t *sizes,
                                             size_t size_count, seqtune_decision *decisions,
                                             size_t capacity, size_t stride, size_t *count,
                                             seqtune_error *error);
/* SEQTUNE_OK if `decision` is legal for these sizes on this machine, or else SEQTUNE_ILLEGAL. */
SEQTUNE_API seqtune_status seqtune_tuner_check(const seqtune_tuner *tuner, const int64_t *sizes,
                                               size_t size_count, const seqtune_decision *decision,
                                               seqtune_error *error);
/* A tree kernel's legal decision as a Sequoia mapping file. */
SEQTUNE_API seqtune_status seqtune_tuner_write_sequoia(const seqtune_tuner *tuner,
                                                       const int64_t *sizes, size_t size_count,
                                                       const seqtune_decision *decision, char *text,
                                                       size_t capacity, size_t *needed,
                                                       seqtune_error *error);
/* The same with `entrypoint`, a C identifier, in place of "main". */
SEQTUNE_API seqtune_status seqtune_tuner_write_sequoia_entry(
    const seqtune_tuner *tuner, const int64_t *sizes, size_t size_count,
    const seqtune_decision *decision, const char *entrypoint, char *text, size_t capacity,
    size_t *needed, seqtune_error *error);
/* The kind of the memory that holds the blocks of a decision's `step`, such as "multiprocessor";
 * NULL past the last step. */
SEQTUNE_API const char *seqtune_tuner_held_in(const seqtune_tuner *tuner, size_t step);
/* "learned", "extrapolated", "fallback" or "estimated"; NULL for any other value. */
SEQTUNE_API const char *seqtune_basis_name(seqtune_basis basis);

/* ---- Search: ask, time, tell, and ask again ---- */

SEQTUNE_API seqtune_status seqtune_search_create(const seqtune_tuner *tuner, const int64_t *sizes,
                                                 size_t size_count, seqtune_search **out,
                                                 seqtune_error *error);
SEQTUNE_API void seqtune_search_free(seqtune_search *search);

/* The next decision to time: legal, and neither asked for nor told before. The first is decide's
 * answer. SEQTUNE_EXHAUSTED when nothing is left to try. */
SEQTUNE_API seqtune_status seqtune_search_ask(seqtune_search *search, seqtune_decision *decision,
                                              seqtune_error *error);
/* Both take any legal decision, in any order. `seconds` is positive and finite. */
SEQTUNE_API seqtune_status seqtune_search_tell(seqtune_search *search,
                                               const seqtune_decision *decision, double seconds,
                                               seqtune_error *error);
SEQTUNE_API seqtune_status seqtune_search_tell_failure(seqtune_search *search,
                                                       const seqtune_decision *decision,
                                                       seqtune_error *error);
/* The fastest decision told that never failed, or else SEQTUNE_EXHAUSTED. `seconds` may be NULL. */
SEQTUNE_API seqtune_status seqtune_search_best(const seqtune_search *search,
                                               seqtune_decision *decision, double *seconds,
                                               seqtune_error *error);
/* How many timings were told. */
SEQTUNE_API size_t seqtune_search_count(const seqtune_search *search);
/* One of them, in the order told. `seconds` is SEQTUNE_UNKNOWN for a failure. */
SEQTUNE_API seqtune_status seqtune_search_timing(const seqtune_search *search, size_t index,
                                                 seqtune_decision *decision, double *seconds,
                                                 seqtune_error *error);

/* ---- Predictors: times of programs on systems, by similarity ---- */

typedef enum seqtune_axis { SEQTUNE_SYSTEMS = 0, SEQTUNE_PROGRAMS = 1 } seqtune_axis;

typedef struct seqtune_prediction {
    double seconds;
    double low, high; /* seconds; a 90% interval */
    int64_t measured; /* 1 if the caller gave this time, or else 0 */
} seqtune_prediction;

SEQTUNE_API seqtune_status seqtune_predictor_load(const char *path, seqtune_predictor **out,
                                                  seqtune_error *error);
SEQTUNE_API seqtune_status seqtune_predictor_load_memory(const void *bytes, size_t length,
                                                         seqtune_predictor **out,
                                                         seqtune_error *error);
SEQTUNE_API void seqtune_predictor_free(seqtune_predictor *predictor);

SEQTUNE_API size_t seqtune_predictor_count(const seqtune_predictor *predictor, seqtune_axis axis);
/* NULL past the last. */
SEQTUNE_API const char *seqtune_predictor_name(const seqtune_predictor *predictor,
                                               seqtune_axis axis, size_t index);

/* From a new program's times on the named systems: a prediction for every system. */
SEQTUNE_API seqtune_status seqtune_predictor_new_program(const seqtune_predictor *predictor,
                                                         const char *const *systems,
                                                         const double *seconds, size_t known_count,
                                                         seqtune_prediction *predictions,
                                                         size_t capacity, size_t stride,
                                                         seqtune_error *error);
/* From the named programs' times on a new system: a prediction for every program. */
SEQTUNE_API seqtune_status seqtune_predictor_new_system(const seqtune_predictor *predictor,
                                                        const char *const *programs,
                                                        const double *seconds, size_t known_count,
                                                        seqtune_prediction *predictions,
                                                        size_t capacity, size_t stride,
                                                        seqtune_error *error);
/* Ranks systems for a new program, best first, and writes up to `capacity` of their indices.
 * `among` is NULL for all systems. */
SEQTUNE_API seqtune_status seqtune_predictor_select(const seqtune_predictor *predictor,
                                                    const char *const *systems,
                                                    const double *seconds, size_t known_count,
                                                    const char *const *among, size_t among_count,
                                                    size_t *ranking, size_t capacity, size_t *count,
                                                    seqtune_error *error);

#ifdef __cplusplus
}
#endif

#include "seqtune_autotuner.h"

#endif
