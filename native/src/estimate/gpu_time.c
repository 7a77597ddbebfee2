/* A launch takes the time of its busiest multiprocessor, or of its memory. Times are in cycles. */
#include "estimate/gpu_time.h"

#include <math.h>

#include "estimate/gpu_products.h"
#include "space/tree_arithmetic.h"

#define CALM_LOADS 2.0f   /* one from each of two arrays; from the `rows` timings on a T4 */
#define NOTABLE_LOSS 1.3f /* a lesser factor is not named as what limits a launch */

/* One work-group on its multiprocessor. */
typedef struct group {
    const seqtune_counts *counts;
    const sq_gpu *gpu;
    const sq_constants *c;
    float warps, threads; /* the second counts a partial warp as whole */
    sq_products products;
    float slowdown;            /* for want of registers */
    float arithmetic, on_chip; /* its instructions: alone, and with its use of shared memory */
    float overlap;             /* of its products with its other arithmetic */
    float spilled;             /* registers of one thread */
    float link;                /* its loads, on the link to the L2 */
    float ends;                /* what comes before its first step and after its last */
} group;

/* Two things that go on at once: the longer time for an exposure of 0, and their sum for 1. */
static double together(double a, double b, float exposure) {
    double gap = (a - b) / 2, part = sq_least(exposure, 1);
    return (a + b) / 2 + sqrt(gap * gap + part * part * a * b);
}

/* A thread needs registers for its data. It also wants them for operands and addresses. With too
 * few it gets a worse schedule, and then spills. */
static void allot_registers(group *g, sq_launch_time *out) {
    const seqtune_counts *n = g->counts;
    const sq_constants *c = g->c;
    float limit =
        sq_least((float)g->gpu->architecture->thread_registers, g->gpu->registers / g->threads);
    float data = c->reserved_registers + n->live_registers + c->kept_share * g->products.kept_words;
    float staged = n->staged_bytes / sq_most(n->steps, 1) / SQ_WORD_BYTES / g->threads;
    float optional = n->optional_registers + c->fragment_registers * g->products.operand_words +
                     c->staging_registers * staged;
    float addresses = c->address_registers * n->step_loads;
    float needed = data - sq_least(g->products.tensor_words, n->live_registers) +
                   c->needed_share * optional +
                   (n->product_count ? c->needed_addresses : c->needed_share) * addresses;
    out->registers = sq_least(data + optional + addresses, limit);
    if (n->compiled_registers > 0) {
        out->registers = n->compiled_registers;
        needed = n->compiled_spill_bytes > 0
                     ? limit + c->spilled_share * n->compiled_spill_bytes / SQ_WORD_BYTES
                     : sq_least(needed, c->unspilled_share * out->registers);
    }
    out->spills = needed > limit;
    float excess = (float)together(needed / limit, 1, c->spill_exposure) - 1;
    /* Between products, values can wait in memory at the cost of their traffic. A product's own
     * sums cannot. */
    float lacking = sq_most((c->reserved_registers + g->products.sum_words) / limit - 1, 0);
    if (n->compiled_registers > 0 && !out->spills) lacking = 0;
    g->slowdown = 1 + (n->product_count ? c->spilled_sums_cost * lacking : c->spill_cost * excess);
    g->spilled = n->product_count ? excess * limit : 0;
}

static float shared_bytes_of(const group *g) {
    const seqtune_counts *n = g->counts;
    if (n->compiled_shared_bytes > 0) return n->compiled_shared_bytes;
    return n->shared_bytes + n->buffer_bytes * sq_held_stages(g->gpu->architecture, n->stages,
                                                              g->products.is_wide,
                                                              g->products.element_bytes);
}

/* Work-groups that fit on a multiprocessor at once. Where the count of registers is an estimate,
 * one that nearly fits counts in part. */
static float room_for(const group *g, const sq_launch_time *out) {
    const sq_gpu *gpu = g->gpu;
    float by_registers = gpu->registers / (g->threads * out->registers);
    float whole = sq_floor(by_registers);
    if (!g->counts->compiled_registers) whole += sq_most(4 * (by_registers - whole) - 3, 0);
    float shared = sq_most(out->shared_bytes + (float)gpu->architecture->reserved_bytes, 1);
    float room = sq_floor(sq_least(gpu->shared_bytes / shared, gpu->resident_threads / g->threads));
    return sq_clamp(sq_least(room, whole), 1, (float)gpu->architecture->resident_groups);
}

/* The unused bytes of a line cost something too. */
static float weighted_bytes(const sq_constants *c, float bytes, float lines) {
    return bytes + c->line_waste * sq_most(lines * SQ_GPU_LINE_BYTES - bytes, 0);
}

static void find_demand(group *g) {
    const seqtune_counts *n = g->counts;
    const sq_constants *c = g->c;
    const sq_products *p = &g->products;
    float issue = g->threads / g->gpu->multiply_adds; /* for one instruction of every thread */
    float math = p->arithmetic + n->arithmetic + c->special_instructions * n->special;
    float others = c->step_instructions * n->steps + c->index_instructions * n->index +
                   c->load_instructions * n->shared_loads +
                   c->operand_instructions * p->shared_loads + c->copy_instructions * n->loads +
                   c->shuffle_instructions * n->shuffles +
                   c->staging_instructions * n->staged_bytes / SQ_WORD_BYTES / g->threads;
    others *= g->gpu->other_instruction;
    g->arithmetic = issue * (math + others);
    g->overlap = sq_least(issue * math, p->matrix_cycles);
    if (p->matrix_cycles > 0)
        g->arithmetic = (float)together(
            p->matrix_cycles + issue * (c->matrix_issue * others + c->matrix_wait * math),
            g->arithmetic, c->pipe_exposure);
    float banks =
        (n->bank_cycles + p->bank_cycles + c->copy_cycles * n->loads * g->warps) * SQ_BANK_BYTES +
        n->copied_bytes;
    g->on_chip =
        (float)together(g->arithmetic, banks / g->gpu->bank_bytes, c->pipe_exposure) * g->slowdown;
    float spills = c->spill_cycles * g->spilled * g->warps * sq_most(n->steps, 1);
    g->slowdown *= 1 + spills / sq_most(g->on_chip, 1), g->on_chip += spills;
    g->link = weighted_bytes(c, n->load_bytes, n->load_lines) / c->link_bytes;
    g->ends = issue * (c->group_instructions + c->store_instructions * n->stores +
                       c->atomic_instructions * n->atomics) +
              weighted_bytes(c, n->store_bytes, n->store_lines) / c->link_bytes;
}

/* A work-group that has its multiprocessor to itself. Only its own pipeline hides its waits. */
static float lone_cycles(const group *g, float latency) {
    const seqtune_counts *n = g->counts;
    const sq_constants *c = g->c;
    float stalls = g->products.matrix_cycles > 0 ? c->matrix_stall_warps : c->stall_warps;
    float work = (g->on_chip + c->lockstep * g->overlap) *
                     (sq_most(SQ_SCHEDULERS, g->warps) + stalls) / g->warps +
                 c->barrier_cycles * n->barriers + c->product_cycles * g->products.barriers +
                 c->shuffle_cycles * n->shuffles + c->matrix_latency * g->products.depth +
                 (n->product_count ? c->arithmetic_latency * (n->arithmetic + n->special) : 0);
    float cycles = work + g->link + c->warp_cycles * g->warps + c->fill * g->gpu->latency +
                   g->ends * sq_most(SQ_SCHEDULERS / g->warps, 1) +
                   latency * (n->waits + n->pipelined_waits + n->waited_loads / c->loads_in_flight);
    if (n->pipelined_waits <= 1 || n->stages < 2) return cycles;
    /* After the first, such a step takes its work, or its share of a load's round trip. */
    float waits = n->waits + n->pipelined_waits, trip = (work + g->link) / waits + latency;
    float ahead = n->stages - 2 + c->second_buffer + c->wide_buffer * g->products.is_wide +
                  c->product_overlap * (1 - waits / sq_most(g->products.barriers, waits));
    float step = (float)together(work / waits, trip / (1 + ahead), c->load_exposure);
    return cycles - (n->pipelined_waits - 1) * (trip - step);
}

/* Resident work-groups wait at the same time. Matrix units also work on while they do. */
static double wave_cycles(const group *g, float groups, float busy, float lone) {
    float exposure = g->products.matrix_cycles > 0 ? g->c->matrix_exposure : 1;
    return busy + together((groups - 1) * busy, sq_most(lone - busy, 0), exposure);
}

/* A stream is fastest if each thread has few loads in flight: many open more rows than there are
 * banks. Products read mostly from the L2. */
static double memory_cycles(const seqtune_counts *n, const sq_gpu *gpu, const sq_constants *c) {
    float burst = n->product_count ? 0 : n->waited_loads / sq_most(n->waits, 1);
    return n->memory_bytes / gpu->memory_bytes *
           (1 + c->burst_cost * (1 - CALM_LOADS / sq_most(burst, CALM_LOADS)));
}

/* The greatest of the factors by which a launch falls short of its arithmetic. */
static seqtune_limit limit_of(float waves, float occupancy, float memory) {
    float most = sq_most(sq_most(waves, occupancy), memory);
    if (most < NOTABLE_LOSS) return SEQTUNE_ARITHMETIC;
    return most == waves ? SEQTUNE_WAVES : most == memory ? SEQTUNE_BANDWIDTH : SEQTUNE_OCCUPANCY;
}

sq_launch_time sq_gpu_time(const seqtune_counts *n, const sq_gpu *gpu, const sq_constants *c) {
    sq_launch_time out;
    group g = {.counts = n, .gpu = gpu, .c = c, .warps = sq_ceil(n->threads / gpu->lanes)};
    g.threads = g.warps * gpu->lanes;
    g.products = sq_products_of(n, gpu, c, g.warps);
    allot_registers(&g, &out);
    out.shared_bytes = shared_bytes_of(&g);
    float busiest = n->busiest > 0 ? n->busiest : sq_ceil(n->groups / gpu->multiprocessors);
    float resident = out.resident_groups = sq_least(room_for(&g, &out), busiest);

    find_demand(&g);
    float steps = (float)together(g.on_chip, g.link, c->pipe_exposure);
    /* A deeper pipeline takes longer to fill and to drain. */
    g.ends += c->stage_cost * sq_most(n->stages - 1, 0) * steps / sq_most(n->steps, 1);
    float busy = steps + g.ends;
    double l2 = (double)n->groups / gpu->multiprocessors / c->l2_bytes *
                (g.link * c->link_bytes + weighted_bytes(c, n->store_bytes, n->store_lines));
    float lone =
        lone_cycles(&g, gpu->latency * (float)(1 + c->queueing * l2 / (l2 + busiest * busy)));

    float waves = sq_floor(busiest / resident), rest = busiest - waves * resident;
    double wave = wave_cycles(&g, resident, busy, lone), work = waves * wave;
    if (rest > 0) work += sq_least(rest, 1) * wave_cycles(&g, sq_most(rest, 1), busy, lone);
    float occupancy = (float)(work / ((double)busiest * busy)) * g.slowdown;
    float filled = sq_least(n->groups / (busiest * gpu->multiprocessors), 1);
    /* The longest work-group may start last. */
    if (n->longest > 1) work = together(work + (n->longest - 1) * wave, n->longest * lone, 0);
    work /= 1 + c->idle_relief * (1 - filled);
    work = together(work, c->dispatch_cycles * n->groups, c->l2_exposure);

    /* The device's memory comes last, so that it never reorders launches that take it as long. */
    double memory = memory_cycles(n, gpu, c);
    double cycles = together(together(work, l2, c->l2_exposure), memory, c->memory_exposure);
    out.seconds =
        c->launch_seconds + cycles * gpu->cycle * sq_most(out.shared_bytes / gpu->shared_bytes, 1);
    out.limit = fmax(l2, memory) > work ? SEQTUNE_BANDWIDTH
                                        : limit_of(1 / filled, occupancy,
                                                   steps / sq_most(g.arithmetic * g.slowdown, 1));
    return out;
}
