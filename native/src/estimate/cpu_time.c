/* The estimator on a CPU: the busiest thread's instructions, overlapped with its transfers. */
#include "estimate/cpu.h"

/* A pick is limited by waves if under this part of the cores' time is used, and by memory if its
 * instructions take under this part of its time. */
#define FILLED 0.7f
#define COMPUTING 0.6f

float sq_core_seconds(const seqtune_counts *counts, const sq_cpu *cpu, const sq_constants *c,
                      float threads) {
    float moves = (counts->loads + counts->stores) * c->load_cost;
    float operations = sq_side_by_side(counts->arithmetic + counts->stalls, moves) + counts->index;
    return operations * cpu->operation_seconds * threads /
           (1 + 2 * c->smt_gain * (1 - 1 / threads));
}

sq_estimate sq_cpu_estimate(const seqtune_counts *counts, const sq_cpu *cpu,
                            const sq_constants *c) {
    float threads = counts->threads > 0 ? counts->threads : cpu->cores * cpu->threads_per_core;
    float groups = sq_most(counts->groups, 1), active = sq_least(groups, threads);
    float turns = sq_ceil(groups / active), busiest = counts->busiest > 0 ? counts->busiest : turns;
    float on_core = sq_ceil(active / cpu->cores),
          together = sq_least(on_core, cpu->threads_per_core);
    seqtune_counts taking = {.index = c->task_overhead + (active > 1 ? c->queue_overhead : 0)};
    float work = (busiest * sq_core_seconds(counts, cpu, c, together) +
                  turns * sq_core_seconds(&taking, cpu, c, together)) *
                 on_core / together;

    float seconds = work, fills[] = {counts->load_bytes + counts->store_bytes, counts->cache_bytes};
    for (int at = 0; at < 2; at++) {
        float sharers = sq_cache_sharers(cpu, at, active);
        seconds =
            sq_cache_overlap(c, seconds, busiest * fills[at] * sharers / cpu->caches[at].bandwidth);
    }
    float bandwidth =
        sq_least(cpu->memory_bandwidth * sq_saturated(c, sq_least(active / cpu->cores, 1)),
                 cpu->most_bandwidth);
    seconds =
        sq_cache_overlap(c, seconds, counts->memory_bytes * busiest / groups * active / bandwidth);

    seqtune_limit limit = work < COMPUTING * seconds ? SEQTUNE_BANDWIDTH : SEQTUNE_ARITHMETIC;
    /* Threads do not keep pace, and the others can take over only whole tasks. */
    if (active > 1) seconds *= 1 + c->straggling / turns;
    /* A pool whose size the code sets wakes all its threads; any other, only those it needs. */
    float start = sq_fork_seconds(c, counts->threads > 0 ? threads : active);
    if (groups < FILLED * busiest * sq_least(threads, cpu->cores) || start > seconds)
        limit = SEQTUNE_WAVES;
    return (sq_estimate){c->call_seconds + start + seconds, limit};
}
