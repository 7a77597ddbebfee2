/* Optional: a seqtune machine from a topology that the host has loaded with hwloc 2.4 or later.
 *
 * All of it is inline, so libseqtune itself never depends on hwloc. The tree follows the rules of
 * seqtune_machine_probe, but hwloc knows neither CPU quotas nor SIMD widths.
 */
#ifndef SEQTUNE_HWLOC_H
#define SEQTUNE_HWLOC_H

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "seqtune.h"

#if HWLOC_API_VERSION < 0x00020400 || HWLOC_API_VERSION >= 0x00030000
#error "seqtune_hwloc.h needs a release of hwloc 2, from 2.4 on"
#endif

/* Describes the topology's allowed CPUs, less the slow cores of a hybrid processor. If `cpus` is
 * not NULL, it describes the allowed CPUs in that set, slow or not. `name` may be NULL. */
static inline seqtune_status
seqtune_hwloc_create_machine(const char *name, hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                             seqtune_machine **out, seqtune_error *error);

/* ---- What follows is private: its names end in an underscore, and may change. ---- */

static inline seqtune_status seqtune_hwloc_fail_(seqtune_error *error, seqtune_status status,
                                                 const char *message) {
    if (error && error->size >= sizeof *error)
        snprintf(error->message, sizeof error->message, "%s", message);
    return status;
}

/* Ways to rank a kind of core, in the order in which they are trusted. */
enum { SEQTUNE_HWLOC_TYPE_, SEQTUNE_HWLOC_CAPACITY_, SEQTUNE_HWLOC_CLOCK_, SEQTUNE_HWLOC_RANK_ };

/* Larger is faster, and 0 is unknown. `members` receives the kind's CPUs. */
static inline long seqtune_hwloc_speed_(hwloc_topology_t topology, int kind, int measure,
                                        hwloc_bitmap_t members) {
    static const char *const names[] = {"CoreType", "LinuxCapacity", "FrequencyMaxMHz"};
    struct hwloc_info_s *infos;
    unsigned count;
    int rank;
    if (hwloc_cpukinds_get_info(topology, (unsigned)kind, members, &rank, &count, &infos, 0))
        return 0;
    if (measure == SEQTUNE_HWLOC_RANK_) return rank + 1;
    for (unsigned i = 0; i < count; i++) {
        const char *value = infos[i].value;
        if (strcmp(infos[i].name, names[measure])) continue;
        if (measure != SEQTUNE_HWLOC_TYPE_) return strtol(value, NULL, 10);
        return strstr(value, "Atom") || strstr(value, "Efficiency") || strstr(value, "LowPower")
                   ? 1
                   : 2;
    }
    return 0;
}

static inline void seqtune_hwloc_drop_slow_cores_(hwloc_topology_t topology, hwloc_bitmap_t usable,
                                                  hwloc_bitmap_t members) {
    int kinds = hwloc_cpukinds_get_nr(topology, 0), speeds_known = 0;
    for (int measure = 0; measure < SEQTUNE_HWLOC_RANK_ + !speeds_known; measure++) {
        long fastest = 0, differ = 0;
        for (int kind = 0; kind < kinds; kind++) {
            long speed = seqtune_hwloc_speed_(topology, kind, measure, members);
            if (speed <= 0 || !hwloc_bitmap_intersects(members, usable)) continue;
            differ |= fastest && speed != fastest;
            if (speed > fastest) fastest = speed;
        }
        speeds_known |= fastest && measure != SEQTUNE_HWLOC_TYPE_;
        if (!differ) continue;
        double enough = (double)fastest * (measure == SEQTUNE_HWLOC_RANK_ ? 5 : 4);
        for (int kind = 0; kind < kinds; kind++) {
            long speed = seqtune_hwloc_speed_(topology, kind, measure, members);
            if (speed > 0 && (double)speed * 5 < enough)
                hwloc_bitmap_andnot(usable, usable, members);
        }
        return;
    }
}

typedef struct seqtune_hwloc_cores_ {
    hwloc_topology_t topology;
    hwloc_const_cpuset_t usable;
    hwloc_obj_type_t type; /* PU, where the topology has no cores */
} seqtune_hwloc_cores_;

static inline int64_t seqtune_hwloc_threads_(const seqtune_hwloc_cores_ *cores, hwloc_obj_t core) {
    int64_t count = 0;
    for (int cpu = -1; (cpu = hwloc_bitmap_next(core->cpuset, cpu)) >= 0;)
        count += hwloc_bitmap_isset(cores->usable, (unsigned)cpu);
    return count;
}

/* The cores under `top` that have at least this many usable threads. */
static inline int64_t seqtune_hwloc_count_(const seqtune_hwloc_cores_ *cores, hwloc_obj_t top,
                                           int64_t threads) {
    if (top->type == cores->type) return seqtune_hwloc_threads_(cores, top) >= threads;
    int64_t count = 0;
    for (hwloc_obj_t child = top->first_child; child; child = child->next_sibling)
        count += seqtune_hwloc_count_(cores, child, threads);
    return count;
}

/* The outermost data cache above a core's first thread, among levels `from` to `to`; or NULL. */
static inline hwloc_obj_t seqtune_hwloc_cache_(hwloc_obj_t core, unsigned from, unsigned to) {
    hwloc_obj_t found = NULL, at = core;
    while (at->first_child) at = at->first_child;
    for (; at; at = at->parent)
        if (hwloc_obj_type_is_dcache(at->type) && at->attr->cache.depth >= from &&
            at->attr->cache.depth <= to)
            found = at;
    return found;
}

static inline void seqtune_hwloc_lower_(seqtune_level *level, hwloc_obj_t cache, int64_t ways) {
    if (!cache || cache->attr->cache.size >> 60) return;
    int64_t share = (int64_t)cache->attr->cache.size / (ways > 1 ? ways : 1);
    if (share > 0 && (level->bytes < 0 || share < level->bytes)) level->bytes = share;
}

static inline int64_t seqtune_hwloc_gcd_(int64_t a, int64_t b) {
    return b ? seqtune_hwloc_gcd_(b, a % b) : a;
}

/* `levels` are memory, cache, core and thread. */
static inline void seqtune_hwloc_fit_(const seqtune_hwloc_cores_ *cores, seqtune_level *levels) {
    hwloc_obj_t root = hwloc_get_root_obj(cores->topology), core = NULL;
    int64_t threads = 1, total = 0, each = 0, largest = 0, count;
    for (int64_t wanted = 1; (count = seqtune_hwloc_count_(cores, root, wanted)) > 0; wanted++)
        if (count * wanted > total * threads) {
            total = count;
            threads = wanted;
        }
    while ((core = hwloc_get_next_obj_by_type(cores->topology, cores->type, core))) {
        if (seqtune_hwloc_threads_(cores, core) < threads) continue;
        hwloc_obj_t last = seqtune_hwloc_cache_(core, 2, 9);
        hwloc_obj_t second = seqtune_hwloc_cache_(core, 2, 2);
        count = last ? seqtune_hwloc_count_(cores, last, threads) : total;
        if (count < 1) count = 1;
        if (count > largest) largest = count;
        each = seqtune_hwloc_gcd_(each, count);
        seqtune_hwloc_lower_(&levels[1], last, 1);
        seqtune_hwloc_lower_(&levels[2], second,
                             second ? seqtune_hwloc_count_(cores, second, 1) : 1);
        seqtune_hwloc_lower_(&levels[3], seqtune_hwloc_cache_(core, 1, 1), 1);
    }
    if (!each) return;
    if (levels[1].bytes >= largest / each) levels[1].bytes /= largest / each;
    levels[0].children = total / each;
    levels[1].children = each;
    levels[2].children = threads;
}

static inline int64_t seqtune_hwloc_memory_(hwloc_topology_t topology) {
    hwloc_uint64_t bytes = 0;
    hwloc_obj_t node = NULL;
    while ((node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node)))
        if (!node->subtype || strcmp(node->subtype, "GPUMemory"))
            bytes += node->attr->numanode.local_memory;
    return bytes && !(bytes >> 60) ? (int64_t)bytes : SEQTUNE_UNKNOWN;
}

static inline seqtune_status
seqtune_hwloc_create_machine(const char *name, hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                             seqtune_machine **out, seqtune_error *error) {
    if (!topology) return seqtune_hwloc_fail_(error, SEQTUNE_BAD_ARGUMENT, "topology is NULL");
    seqtune_level levels[] = {SEQTUNE_LEVEL_INIT(SEQTUNE_MEMORY), SEQTUNE_LEVEL_INIT(SEQTUNE_CACHE),
                              SEQTUNE_LEVEL_INIT(SEQTUNE_CORE), SEQTUNE_LEVEL_INIT(SEQTUNE_THREAD)};
    hwloc_bitmap_t usable = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology));
    hwloc_bitmap_t scratch = hwloc_bitmap_dup(hwloc_topology_get_complete_cpuset(topology));
    int allocated = usable && scratch && !(cpus && hwloc_bitmap_and(usable, usable, cpus));
    if (allocated) {
        int has_cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) > 0;
        seqtune_hwloc_cores_ cores = {topology, usable, has_cores ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU};
        if (!cpus) seqtune_hwloc_drop_slow_cores_(topology, usable, scratch);
        seqtune_hwloc_fit_(&cores, levels);
    }
    hwloc_bitmap_free(usable);
    hwloc_bitmap_free(scratch);
    if (!allocated) return seqtune_hwloc_fail_(error, SEQTUNE_NO_MEMORY, "out of memory");
    if (levels[0].children < 1)
        return seqtune_hwloc_fail_(error, SEQTUNE_BAD_ARGUMENT, "cpus holds no allowed CPU");
    levels[0].bytes = seqtune_hwloc_memory_(topology);
    return seqtune_machine_create(name, levels, 4, sizeof *levels, out, error);
}

#endif
