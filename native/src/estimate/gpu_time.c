/* The time of one launch on a GPU: that of its busiest multiprocessor, or of its memory. */
#include <math.h>

#include "estimate/gpu_group.h"

#define BAND_TILES 8.0f     /* code that minds the L2 takes its tiles in bands of this many rows */
#define SPLIT_LAUNCHES 1.5f /* a split reduction's output is zeroed first, or summed after */
#define NOTABLE_LOSS 1.3f   /* a lesser factor is not named as what limits a launch */

/* What a work-group asks of its multiprocessor, in seconds. */
typedef struct demand {
    float arithmetic, on_chip; /* in one step: alone, and with the loads from shared memory */
    float link;                /* in one step, on the link to the L2 */
    float ends;                /* before the first step and after the last */
} demand;

/* Two things that go on at once: the longer time for an exposure of 0, and their sum for 1. */
static float together(float a, float b, float exposure) {
    double gap = (a - b) / 2, part = sq_least(exposure, 1); /* a square may pass 1e38 */
    return (a + b) / 2 + (float)sqrt(gap * gap + part * part * a * b);
}

/* The cost of having too few registers: spills, or before that a worse schedule. */
static float slowdown_of(const sq_constants *c, sq_registers registers) {
    return 1 +
           c->spill_cost * (together(registers.needed / registers.limit, 1, c->spill_exposure) - 1);
}

/* Work-groups that fit on a multiprocessor at once. A count of registers is an estimate, so one
 * that nearly fits counts in part. */
static float room_for(const sq_gpu *gpu, const sq_group *g, float registers, float shared) {
    float threads = g->warps * gpu->lanes, by_registers = gpu->registers / (threads * registers);
    float whole = floorf(by_registers);
    float room =
        floorf(sq_least(gpu->shared_bytes / sq_most(shared, 1), gpu->resident_threads / threads));
    room = sq_least(room, whole + sq_most(4 * (by_registers - whole) - 3, 0));
    return sq_clamp(room, 1, gpu->resident_groups);
}

static demand demand_of(const sq_case *one, const sq_launch *launch, const sq_gpu *gpu,
                        const sq_group *g, float slowdown) {
    const sq_constants *c = &one->space->constants;
    float element = (float)one->space->rules.element_bytes, threads = g->warps * gpu->lanes;
    float issue = 2 / gpu->flops; /* any instruction of a thread takes a multiply-add's time */
    float products = threads * g->tiles * g->outputs * g->depth;
    float staged = launch->buffers > 1 ? g->narrow_bytes : g->shared_bytes;
    float others =
        issue * (threads * (c->step_instructions * g->tiles + c->load_instructions * g->loads) +
                 c->copy_instructions * g->copies + c->staging_instructions * staged / 4);
    demand d;
    if (launch->matrix_units) {
        float math = products * element / gpu->matrix_flops *
                     (gpu->has_warp_groups && !g->in_warp_groups ? c->lone_warp_cost : 1);
        d.arithmetic = together(math + c->matrix_issue * others, others, c->pipe_exposure);
    } else {
        float math = 2 * products * sq_most(element / 4, 1) / gpu->flops;
        d.arithmetic = math + others;
    }
    float banks = g->bank_cycles * SQ_BANK_BYTES / gpu->shared_bandwidth;
    d.on_chip = together(d.arithmetic, banks, c->pipe_exposure) * slowdown *
                (1 + c->edge_cost * g->is_ragged);
    float per_byte = gpu->cycle / c->link_bytes;
    d.link = g->step_bytes * per_byte;
    float shuffles = g->sharers > 1 ? 2 * g->sums * sq_log2(g->sharers) : 0;
    d.ends = issue * (threads * (c->group_instructions + shuffles + 2 * g->sums) +
                      c->store_instructions * g->stores) +
             g->fixed_bytes * per_byte +
             c->stage_cost * (sq_most(launch->buffers, launch->held_buffers) - 1) *
                 together(d.on_chip, d.link, c->pipe_exposure);
    return d;
}

/* From the device's memory. Work-groups that run together find one another's inputs in the L2,
 * until they drift apart; and later ones find an array there in so far as it fits. */
static float memory_bytes(const sq_case *one, const sq_launch *launch, const sq_gpu *gpu,
                          const sq_group *g, float resident) {
    const sq_constants *c = &one->space->constants;
    float element = (float)one->space->rules.element_bytes, wave[SEQTUNE_MAX_LOOPS];
    float left = resident * gpu->multiprocessors / launch->splits / BAND_TILES, waves = 1,
          total = 0;
    for (int loop = one->loops - 1; loop >= 0; loop--) {
        wave[loop] = launch->whole[loop];
        if (sq_reduces(one, loop)) continue;
        if (!loop) left *= BAND_TILES;
        wave[loop] = sq_least(sq_most(left, 1) * launch->group[loop], wave[loop]);
        left /= sq_most(wave[loop] / launch->group[loop], 1);
        waves *= launch->whole[loop] / wave[loop];
    }
    for (const sq_array_model *array = one->arrays; array < one->arrays + one->array_count;
         array++) {
        float rows, row = sq_row_of(array, launch->whole, &rows), once = rows * row * element;
        row = sq_row_of(array, wave, &rows);
        float again = array->loops ? sq_most(waves * rows * row * element - once, 0) : 0;
        total += again * once / (once + c->usable_l2 * gpu->l2_bytes);
        total += array->read && array->written && g->steps == 1 && g->depth <= 1 ? 2 * once : once;
    }
    float apart = total / waves / (c->drift_l2 * gpu->l2_bytes) * (resident - 1) / resident;
    return total +
           sq_most(g->count * g->steps * g->step_bytes - total, 0) * c->drift * apart / (1 + apart);
}

/* A work-group that has its multiprocessor to itself. Only its own pipeline hides its waits. */
static float lone_seconds(const sq_constants *c, const sq_launch *launch, const sq_gpu *gpu,
                          const sq_group *g, const demand *d, float latency) {
    float stalls = launch->matrix_units ? c->matrix_stall_warps : c->stall_warps;
    float work = d->on_chip * (sq_most(SQ_SCHEDULERS, g->warps) + stalls) / g->warps +
                 c->barrier_cycles * gpu->cycle;
    /* A thread waits for the copies that pass through its registers, a batch at a time. */
    float staged = launch->buffers > 1 ? g->narrow_bytes / sq_most(g->input_bytes, 1) : 1;
    float batches = staged * g->copies / (g->warps * gpu->lanes) /
                    (launch->has_thread_tile ? c->looped_copies : c->unrolled_copies);
    float trip = work + latency * (1 + batches) + d->link, step = trip;
    if (launch->buffers > 1) {
        float ahead = launch->buffers - 2 + c->second_buffer;
        if (g->narrow_bytes > 0) ahead = c->second_buffer;
        step = together(work, trip / (1 + ahead), c->load_exposure);
    }
    return trip + (g->steps - 1) * step + c->fill * gpu->latency +
           d->ends * sq_most(SQ_SCHEDULERS / g->warps, 1);
}

/* Resident work-groups fill one another's waits. */
static float wave_seconds(const sq_constants *c, float groups, float busy, float lone) {
    return busy + together((groups - 1) * busy, sq_most(lone - busy, 0), c->group_exposure);
}

/* The greatest of the factors by which a launch falls short of its arithmetic. */
static seqtune_limit limit_of(float waves, float occupancy, float memory) {
    float most = sq_most(sq_most(waves, occupancy), memory);
    if (most < NOTABLE_LOSS) return SEQTUNE_ARITHMETIC;
    return most == waves ? SEQTUNE_WAVES : most == memory ? SEQTUNE_BANDWIDTH : SEQTUNE_OCCUPANCY;
}

sq_estimate sq_launch_estimate(const sq_case *one, const sq_launch *launch) {
    const sq_constants *c = &one->space->constants;
    sq_gpu gpu = sq_gpu_of(one->space);
    sq_group g = sq_group_of(one, launch, &gpu);
    sq_registers own = sq_registers_of(one, launch, &gpu, &g);
    float slowdown = slowdown_of(c, own), registers = sq_least(own.wanted, own.limit);
    float shared = g.shared_bytes * launch->held_buffers;
    float busiest = launch->busiest > 0 ? launch->busiest : ceilf(g.count / gpu.multiprocessors);
    float resident = sq_least(
        room_for(&gpu, &g, registers, g.in_warp_groups ? g.shared_bytes * launch->buffers : shared),
        busiest);

    demand d = demand_of(one, launch, &gpu, &g, slowdown);
    float busy = g.steps * together(d.on_chip, d.link, c->pipe_exposure) + d.ends;
    float memory = memory_bytes(one, launch, &gpu, &g, resident) / gpu.memory_bandwidth;
    float latency = gpu.latency * (1 + c->queueing * memory / (memory + busiest * busy));
    float lone = lone_seconds(c, launch, &gpu, &g, &d, latency);

    float waves = floorf(busiest / resident), rest = busiest - waves * resident;
    float work = waves * wave_seconds(c, resident, busy, lone) +
                 sq_least(rest, 1) * wave_seconds(c, sq_most(rest, 1), busy, lone);
    float filled = sq_least(g.count / (busiest * gpu.multiprocessors), 1);
    float occupancy = work / (busiest * busy) * slowdown;
    work /= 1 + c->idle_relief * (1 - filled);
    work = together(work, g.count * gpu.cycle, c->group_exposure); /* a GPU starts one a cycle */

    float l2 = g.count * (g.steps * g.step_bytes + g.fixed_bytes) * gpu.cycle /
               (c->l2_bytes * gpu.multiprocessors);
    float transfers = together(l2, memory, c->memory_exposure);
    float seconds =
        together(work, transfers, c->memory_exposure) * sq_most(shared / gpu.shared_bytes, 1);
    float feeding = (busy - d.ends) / (g.steps * d.arithmetic * slowdown);
    return (sq_estimate){c->launch_seconds * (launch->splits > 1 ? SPLIT_LAUNCHES : 1) + seconds,
                         transfers > work ? SEQTUNE_BANDWIDTH
                                          : limit_of(1 / filled, occupancy, feeding)};
}
