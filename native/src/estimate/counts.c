/* The public call: checks a caller's counts, and hands them to the estimator. */
#include <math.h>

#include "estimate/cpu.h"
#include "estimate/gpu_products.h"
#include "estimate/gpu_time.h"

#define LARGEST_COUNT 1e18f /* keeps every product of the estimator's finite */
#define LONGEST 1e30f       /* seconds */
#define LARGEST_SIDE 0x1p20f
#define FIRST_COUNTS_SIZE (offsetof(seqtune_counts, product_stride) + sizeof(size_t))

/* clang-format off */
#define FIELDS(X) \
    X(groups) X(threads) X(stages) X(longest) X(busiest) X(memory_bytes) X(steps) X(arithmetic) \
    X(index) X(special) X(shuffles) X(barriers) X(loads) X(stores) X(atomics) X(shared_loads) \
    X(load_bytes) X(store_bytes) X(load_lines) X(store_lines) X(copied_bytes) X(staged_bytes) \
    X(bank_cycles) X(waits) X(waited_loads) X(pipelined_waits) X(live_registers) \
    X(optional_registers) X(step_loads) X(buffer_bytes) X(shared_bytes) X(compiled_registers) \
    X(compiled_spill_bytes) X(compiled_shared_bytes) X(stalls) X(cache_bytes)
/* clang-format on */

const char *seqtune_limit_name(seqtune_limit limit) {
    static const char names[][16] = {"waves",      "occupancy", "memory",
                                     "arithmetic", "threads",   "shared_memory"};
    return (size_t)limit < sizeof names / sizeof *names ? names[limit] : NULL;
}

static bool within(float value, float least, float most) { return value >= least && value <= most; }

static seqtune_status check_counts(const seqtune_counts *counts, bool is_gpu,
                                   seqtune_error *error) {
    const char *faulty = NULL;
#define CHECK(field)                                                                               \
    if (!within(counts->field, 0, LARGEST_COUNT)) faulty = #field;
    FIELDS(CHECK)
    if (faulty)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the count %s must be from 0 to 1e18", faulty);
    if (counts->groups < 1 || (is_gpu && counts->threads < 1))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "the count %s must be at least 1",
                       counts->groups < 1 ? "groups" : "threads");
    if (counts->product_count &&
        (!counts->products || counts->product_stride < sizeof(seqtune_product)))
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "products is NULL, or product_stride is not sizeof(seqtune_product)");
    for (size_t at = 0; at < counts->product_count; at++) {
        const seqtune_product *p = sq_product_at(counts, at);
        if (!within(p->times, 0, LARGEST_COUNT) || !within(p->warps_down, 0, LARGEST_COUNT) ||
            !within(p->m, 1, LARGEST_SIDE) || !within(p->n, 1, LARGEST_SIDE) ||
            !within(p->k, 1, LARGEST_SIDE) || !within(p->element_bytes, 0.125f, 16))
            return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                           "product %zu: times and warps_down must be from 0 to 1e18; m, n and k "
                           "from 1 to 2^20; "
                           "and element_bytes from 1/8 to 16",
                           at);
    }
    return SEQTUNE_OK;
}

static seqtune_estimate on_gpu(const seqtune_counts *counts, const sq_levels *machine) {
    sq_constants constants = sq_constants_times(NULL);
    sq_gpu gpu;
    sq_gpu_init(&gpu, machine, &constants);
    sq_launch_time time = sq_gpu_time(counts, &gpu, &constants);
    seqtune_estimate found = {.limit = time.limit,
                              .seconds = fmin(time.seconds, LONGEST),
                              .registers = time.registers,
                              .shared_bytes = time.shared_bytes,
                              .resident_groups = time.resident_groups};
    if (gpu.group_shared_bytes && time.shared_bytes > gpu.group_shared_bytes)
        found.limit = SEQTUNE_TOO_MUCH_SHARED_MEMORY;
    if (gpu.group_threads && counts->threads > gpu.group_threads)
        found.limit = SEQTUNE_TOO_MANY_THREADS;
    if (found.limit != (int32_t)time.limit) found.seconds = INFINITY, found.resident_groups = 0;
    return found;
}

static seqtune_estimate on_cpu(const seqtune_counts *counts, const sq_levels *machine) {
    sq_constants constants = sq_constants_times(NULL);
    sq_speeds speeds;
    sq_speeds_init(&speeds, machine);
    sq_cpu cpu = sq_cpu_of(machine, &speeds, &constants);
    sq_estimate time = sq_cpu_estimate(counts, &cpu, &constants);
    return (seqtune_estimate){.limit = time.limit, .seconds = sq_least(time.seconds, LONGEST)};
}

seqtune_status seqtune_counts_estimate(const seqtune_counts *counts, const seqtune_machine *machine,
                                       seqtune_estimate *out, seqtune_error *error) {
    if (!counts || !machine || !out)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "%s is NULL",
                       !counts ? "counts"
                       : out   ? "machine"
                               : "out");
    if (counts->size < FIRST_COUNTS_SIZE || out->size < sizeof *out)
        return sq_fail(error, SEQTUNE_BAD_ARGUMENT,
                       "a struct has no size; use SEQTUNE_COUNTS_INIT and SEQTUNE_ESTIMATE_INIT");
    const sq_levels *levels = sq_machine_levels(machine);
    bool is_gpu = sq_multiprocessor(levels);
    SQ_TRY(check_counts(counts, is_gpu, error));
    seqtune_estimate found = (is_gpu ? on_gpu : on_cpu)(counts, levels);
    found.size = out->size;
    *out = found;
    return SEQTUNE_OK;
}
