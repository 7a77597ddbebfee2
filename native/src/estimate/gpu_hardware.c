#include "estimate/gpu_hardware.h"

#include "space/tree_arithmetic.h"

#define TYPICAL_CLOCK 1.6e9f
#define TYPICAL_LATENCY 5e-7f
#define ISSUED_THREADS 128.0f /* in a cycle, even where there are fewer multipliers */
#define NARROW_FLOPS 256e9f   /* a slower multiprocessor has 64 multipliers, and not 128 */

static float known(double value, float otherwise) {
    return value > 0 ? sq_clamp((float)value, 1e-12f, 1e24f) : otherwise;
}

void sq_gpu_init(sq_gpu *gpu, const sq_levels *machine, const sq_constants *c) {
    const sq_architecture *kind = gpu->architecture = sq_architecture_at(machine->gpu_row);
    const seqtune_level *unit = sq_multiprocessor(machine);
    const seqtune_level *device = unit > machine->at ? unit - 1 : &(seqtune_level){.children = 1};
    float flops = 0, matrix_flops = 0, units = 1, lanes = (float)kind->lanes;
    for (const seqtune_level *level = unit + 1; level-- > machine->at;) {
        if (level < unit) units *= (float)level->children;
        if (!flops) flops = known(level->flops, 0) / units;
        if (!matrix_flops) matrix_flops = known(level->matrix_flops, 0) / units;
    }
    for (int at = 0; at < machine->count; at++) lanes = known((double)machine->at[at].lanes, lanes);
    float multiply_adds = (float)kind->multiply_adds;
    if (flops && !*machine->architecture) multiply_adds = flops < NARROW_FLOPS ? 64 : 128;
    float cycle = flops ? 2 * multiply_adds / flops : 1 / TYPICAL_CLOCK;

    gpu->multiprocessors = (float)device->children, gpu->lanes = lanes, gpu->cycle = cycle;
    gpu->latency = c->load_latency * known(device->latency, TYPICAL_LATENCY) / cycle;
    gpu->memory_bytes = c->device_bandwidth *
                        known(device->bandwidth * cycle, kind->memory_bytes * gpu->multiprocessors);
    gpu->other_instruction = multiply_adds / ISSUED_THREADS;
    gpu->multiply_adds = c->flops * multiply_adds;
    gpu->matrix_multiply_adds =
        c->flops * known(matrix_flops / 2 * cycle, (float)kind->matrix_multiply_adds);
    gpu->bank_bytes = c->multiprocessor_bandwidth * known(unit->bandwidth * cycle, SQ_BANK_BYTES);
    gpu->group_threads = known((double)unit->children, 0);
    gpu->group_shared_bytes = known((double)unit->bytes, 0);
    gpu->shared_bytes = (float)kind->shared_kib * 1024;
    if (unit->bytes > 0) gpu->shared_bytes = gpu->group_shared_bytes + (float)kind->reserved_bytes;
    gpu->registers = known((double)unit->registers, (float)kind->registers);
    gpu->resident_threads = known((double)unit->resident_threads, (float)kind->resident_threads);
}
