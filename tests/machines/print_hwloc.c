/* print_hwloc TOPOLOGY.xml [CPUS]: "bytes children" for each level that seqtune_hwloc.h gives. */
#include <inttypes.h>
#include <seqtune_hwloc.h>

int main(int count, char **arguments) {
    hwloc_topology_t topology;
    hwloc_topology_init(&topology);
    if (hwloc_topology_set_xml(topology, arguments[1]) || hwloc_topology_load(topology)) return 1;
    hwloc_bitmap_t cpus = count > 2 ? hwloc_bitmap_alloc() : NULL;
    if (cpus) hwloc_bitmap_list_sscanf(cpus, arguments[2]);

    seqtune_error error = SEQTUNE_ERROR_INIT;
    seqtune_machine *machine = NULL;
    if (seqtune_hwloc_create_machine("node", topology, cpus, &machine, &error)) puts(error.message);
    hwloc_bitmap_free(cpus);
    hwloc_topology_destroy(topology);

    seqtune_level levels[SEQTUNE_MAX_LEVELS];
    size_t depth = seqtune_machine_levels(machine, levels, SEQTUNE_MAX_LEVELS, sizeof *levels);
    for (size_t i = 0; i < depth; i++)
        printf("%" PRId64 " %" PRId64 "\n", levels[i].bytes, levels[i].children);
    seqtune_machine_free(machine);
    return 0;
}
