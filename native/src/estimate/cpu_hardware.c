#include "estimate/cpu_hardware.h"

#include <math.h>

#define LARGEST_L1_BYTES 0x1p17f
#define LARGEST_L2_BYTES 0x1p25f /* a leaf with more is a whole memory */
#define TYPICAL_L3_CORES 8.0f
/* Bytes/s to one core, for a level that the machine lacks; as in space/speeds.c. */
#define TYPICAL_L2_BANDWIDTH 160e9f
#define TYPICAL_L3_BANDWIDTH 80e9f
#define TYPICAL_MEMORY_BANDWIDTH 20e9f

sq_cpu sq_cpu_of(const sq_levels *machine, const sq_speeds *speeds, const sq_constants *c) {
    const seqtune_level *levels = machine->at;
    int node = 0, unit = speeds->unit, leaf = machine->count - 1;
    while (node < unit && levels[node].kind == SEQTUNE_CLUSTER) node++;
    sq_cpu p = {.cores = speeds->units[node], .threads_per_core = 1};
    p.operation_seconds = 2 * speeds->lanes / speeds->flops[unit];
    sq_cpu_cache *l1 = &p.caches[0], *l2 = &p.caches[1], *l3 = &p.caches[2];
    *l1 = (sq_cpu_cache){sq_cache_capacity(SEQTUNE_THREAD, 0), 1,
                         TYPICAL_L2_BANDWIDTH * c->core_bandwidth};
    *l2 = (sq_cpu_cache){sq_cache_capacity(SEQTUNE_CORE, 0), 1,
                         TYPICAL_L3_BANDWIDTH * c->cache_bandwidth};
    *l3 = (sq_cpu_cache){sq_cache_capacity(SEQTUNE_CACHE, 0), fminf(p.cores, TYPICAL_L3_CORES), 0};
    p.memory_bandwidth =
        node < unit ? speeds->bandwidth[node] : TYPICAL_MEMORY_BANDWIDTH * c->memory_bandwidth;
    /* Arrays that one thread filled lie in the memory of one socket. */
    p.most_bandwidth = levels[node].bandwidth > 0 ? p.memory_bandwidth : c->socket_bandwidth;
    for (int at = leaf; at >= node; at--) {
        float bytes = (float)levels[at].bytes;
        if (at >= unit && at < leaf) p.threads_per_core *= (float)levels[at].children;
        if (at >= unit && bytes > 0 && bytes <= LARGEST_L2_BYTES)
            (bytes <= LARGEST_L1_BYTES ? l1 : l2)->bytes = bytes;
        if (at == unit && at < leaf) l1->bandwidth = speeds->bandwidth[at];
        if (at >= unit) continue;
        if (levels[at].kind == SEQTUNE_CACHE)
            l2->bandwidth = speeds->bandwidth[at] / speeds->units[at];
        else
            bytes = (float)levels[at].cache_bytes;
        if (bytes > 0) *l3 = (sq_cpu_cache){bytes, speeds->units[at], 0};
    }
    return p;
}
