/* These figures are part of the feature set "tree-1": models depend on them, so they are final. */
#include "space/speeds.h"

#include "space/tree_arithmetic.h"

/* Keeps every product of a few speeds finite. */
static float bounded(double speed) {
    return (float)(speed < 1e-12 ? 1e-12 : speed > 1e24 ? 1e24 : speed);
}

static bool is_gpu(int64_t kind) {
    return kind == SEQTUNE_DEVICE || kind == SEQTUNE_MULTIPROCESSOR;
}

static void find_unit(sq_speeds *speeds, const sq_levels *machine) {
    speeds->unit = machine->count - 1;
    speeds->on_gpu = false;
    speeds->lanes = 0;
    for (int at = 0; at < machine->count; at++) {
        const seqtune_level *level = &machine->at[at];
        if (level->kind == SEQTUNE_MULTIPROCESSOR || level->kind == SEQTUNE_CORE) speeds->unit = at;
        if (level->lanes > 0) speeds->lanes = (float)level->lanes;
        speeds->on_gpu |= is_gpu(level->kind);
    }
    if (speeds->lanes == 0) speeds->lanes = speeds->on_gpu ? 32 : 8;
    for (int at = machine->count - 1; at >= 0; at--)
        speeds->units[at] =
            at >= speeds->unit ? 1 : speeds->units[at + 1] * (float)machine->at[at].children;
}

/* From the innermost level that says; or else two multiply-adds a lane each cycle at 2.5 GHz. */
static float unit_flops(const sq_speeds *speeds, const sq_levels *machine) {
    double flops = speeds->on_gpu ? 130e9 : 1e10 * speeds->lanes, below = 1;
    for (int at = 0; at < machine->count; at++) {
        const seqtune_level *level = &machine->at[at];
        if (at > speeds->unit) below *= (double)level[-1].children;
        if (level->flops > 0) flops = level->flops * below / speeds->units[at];
        if (level->flops > 0 && at >= speeds->unit) break;
    }
    return bounded(flops);
}

static void assume_link(sq_speeds *speeds, const seqtune_level *level, int at) {
    float children = (float)level->children, units = speeds->units[at];
    float bandwidth, latency;
    if (level->kind == SEQTUNE_CLUSTER)
        bandwidth = 4e9f * children, latency = 4e-6f;
    else if (level->kind == SEQTUNE_MULTIPROCESSOR)
        bandwidth = speeds->flops[at], latency = 2e-8f;
    else if (level->kind == SEQTUNE_DEVICE)
        bandwidth = speeds->flops[at] / 14, latency = 5e-7f;
    else if (is_gpu(level[1].kind))
        bandwidth = 14e9f * children, latency = 1e-5f;
    else if (speeds->on_gpu)
        bandwidth = 30e9f * children, latency = 1e-6f;
    else if (level->kind == SEQTUNE_MEMORY)
        bandwidth = 20e9f * sq_exp2(0.6f * sq_log2(units)), latency = 1e-7f;
    else if (level->kind == SEQTUNE_CACHE)
        bandwidth = 80e9f * units, latency = 1.5e-8f;
    else
        bandwidth = 160e9f * units, latency = 5e-9f;
    speeds->bandwidth[at] = bounded(level->bandwidth > 0 ? level->bandwidth : bandwidth);
    speeds->latency[at] = bounded(level->latency > 0 ? level->latency : latency);
}

void sq_speeds_init(sq_speeds *speeds, const sq_levels *machine) {
    find_unit(speeds, machine);
    float flops = unit_flops(speeds, machine);
    for (int at = 0; at < machine->count; at++)
        speeds->flops[at] = bounded((double)flops * speeds->units[at]);
    for (int at = 0; at < machine->count - 1; at++) assume_link(speeds, &machine->at[at], at);
}
