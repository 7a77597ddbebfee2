/* The guesses are round figures from makers' data sheets, for one multiprocessor. */
#include "estimate/gpu_hardware.h"

#include "estimate/path.h"

#define TYPICAL_FLOPS 410e9f /* 128 multiply-adds a cycle at 1.6 GHz */
#define NARROW_FLOPS 256e9f  /* a slower multiprocessor has 64 multipliers, and not 128 */
#define TYPICAL_LATENCY 5e-7f
#define TYPICAL_SHARED_BYTES 98304.0f
#define TYPICAL_L2_BYTES 65536.0f
#define TYPICAL_REGISTERS 65536.0f
#define TYPICAL_RESIDENT_THREADS 2048.0f
#define THREADS_FOR_A_GROUP 64 /* of resident threads, for each work-group that may be resident */

/* Shared memory's size tells a GPU's class. Bandwidth has grown with it: 11 GB/s for 96 KiB on a
 * V100, and 25 for 228 on an H100. So have the matrix units, in 16-bit flops a cycle. */
#define BANDWIDTH_FOR_A_SHARED_BYTE 1.05e5f
#define VOLTA_MATRIX_FLOPS 1024.0f
#define AMPERE_SHARED_BYTES 131072.0f /* from here on, twice that */
#define HOPPER_SHARED_BYTES 204800.0f /* and from here on, four times */

static float known(double value, float otherwise) { return value > 0 ? (float)value : otherwise; }

sq_gpu sq_gpu_of(const sq_space *space) {
    const sq_constants *c = &space->constants;
    const sq_speeds *speeds = &space->speeds;
    int unit = speeds->unit;
    const seqtune_level *own = &space->actual.at[unit],
                        *device = unit ? own - 1 : &(seqtune_level){0};
    sq_gpu g = {.multiprocessors = speeds->units[unit ? unit - 1 : 0], .lanes = speeds->lanes};
    float flops = TYPICAL_FLOPS, matrix_flops = 0;
    for (int at = 0; at < space->actual.count; at++) {
        const seqtune_level *level = &space->actual.at[at];
        if (level->flops > 0) flops = speeds->flops[unit] / c->flops;
        if (level->matrix_flops > 0) matrix_flops = (float)level->matrix_flops / speeds->units[at];
    }
    g.cycle = 2 * (flops < NARROW_FLOPS ? 64 : 128) / flops;
    g.flops = c->flops * flops;
    g.shared_bytes = known((double)own->bytes, TYPICAL_SHARED_BYTES);
    g.shared_bandwidth =
        c->multiprocessor_bandwidth * known(own->bandwidth, SQ_BANK_BYTES / g.cycle);
    g.has_warp_groups = g.shared_bytes >= HOPPER_SHARED_BYTES;
    float class = g.has_warp_groups ? 4 : g.shared_bytes >= AMPERE_SHARED_BYTES ? 2 : 1;
    g.matrix_flops = c->flops * known(matrix_flops, class * VOLTA_MATRIX_FLOPS / g.cycle);
    g.registers = known((double)own->registers, TYPICAL_REGISTERS);
    g.resident_threads = known((double)own->resident_threads, TYPICAL_RESIDENT_THREADS);
    g.resident_groups = sq_most(g.resident_threads / THREADS_FOR_A_GROUP, 1);
    g.l2_bytes = known((double)device->cache_bytes, TYPICAL_L2_BYTES * g.multiprocessors);
    float bandwidth = BANDWIDTH_FOR_A_SHARED_BYTE * g.multiprocessors *
                      sq_most(g.shared_bytes, TYPICAL_SHARED_BYTES) * sq_most(g.lanes / 32, 1);
    g.memory_bandwidth = c->device_bandwidth * known(device->bandwidth, bandwidth);
    g.latency = c->load_latency * known(device->latency, TYPICAL_LATENCY);
    return g;
}
