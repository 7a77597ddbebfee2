/* The cost model's constants for GPUs. Each has the figure that benchmarks/gpu_constants.py fitted
 * to real timings, and then the guess from which every fit starts. */
#pragma once

#define SQ_FITTED(figure, guess) figure

/* clang-format off */
#define SQ_GPU_CONSTANTS(X) \
    /* Factors on the machine's own speeds. */ \
    X(device_bandwidth, SQ_FITTED(0.737, 0.8)) \
    X(multiprocessor_bandwidth, SQ_FITTED(0.936, 1)) \
    X(load_latency, SQ_FITTED(0.809, 1)) \
    /* The device. */ \
    X(launch_seconds, SQ_FITTED(3.98e-06, 5e-06)) \
    X(idle_relief, SQ_FITTED(0.328, 0.3)) /* the gain in speed as the other multiprocessors fall idle */ \
    X(l2_bytes, SQ_FITTED(53.6, 48)) /* that the L2 sends in a cycle, for each multiprocessor */ \
    X(link_bytes, SQ_FITTED(96.9, 64)) /* that one multiprocessor can take in a cycle */ \
    X(line_waste, SQ_FITTED(0.925, 0.5)) /* the cost of a line's unused byte, against a used one */ \
    X(usable_l2, SQ_FITTED(0.504, 0.5)) /* the part of the L2 at which half of an array stays */ \
    X(drift, SQ_FITTED(0.393, 0.3)) /* the most of what work-groups share that they read apart */ \
    X(drift_l2, SQ_FITTED(2.95, 3)) /* a wave's bytes, in L2s, at which half of that happens */ \
    X(queueing, SQ_FITTED(0.766, 1)) /* more latency, when the memory is always busy */ \
    /* Instructions of one thread, besides its arithmetic. */ \
    X(step_instructions, SQ_FITTED(38.5, 30)) /* for each of its tiles in each step */ \
    X(group_instructions, SQ_FITTED(31.9, 50)) /* to start and end */ \
    X(load_instructions, SQ_FITTED(2.26, 2)) /* for each load from shared memory */ \
    X(copy_instructions, SQ_FITTED(8.23, 15)) /* for each load from the device's memory */ \
    X(store_instructions, SQ_FITTED(3.76, 5)) /* for each store to it */ \
    X(staging_instructions, SQ_FITTED(1.53, 2)) /* for each word that passes through a register */ \
    X(matrix_issue, SQ_FITTED(0.0928, 0.1)) /* the part of them that holds up the matrix units */ \
    X(lone_warp_cost, SQ_FITTED(1.46, 1.5)) /* times slower, on matrix units made for four warps */ \
    X(edge_cost, SQ_FITTED(0.0672, 0.05)) /* more, where tiles cross the problem's edge */ \
    X(edge_copy, SQ_FITTED(0.665, 0.5)) /* more copies there, for the masks */ \
    X(stage_cost, SQ_FITTED(0.0981, 0.1)) /* steps lost for each further buffer of a pipeline */ \
    /* Cycles of shared memory, for one warp. */ \
    X(copy_cycles, SQ_FITTED(1.38, 2)) /* for each load from the device's memory */ \
    X(scatter_cost, SQ_FITTED(0.282, 0.3)) /* more, for each further line that it touches */ \
    X(wide_load_cost, SQ_FITTED(0.343, 0.33)) /* for each further word of a vector */ \
    X(split_warp_cost, SQ_FITTED(0.258, 0.3)) /* the part more, if it spans rows of a stencil */ \
    /* Registers of one thread. */ \
    X(reserved_registers, SQ_FITTED(30.1, 28)) \
    X(operand_registers, SQ_FITTED(0.165, 0.15)) /* for each word that its tile reads */ \
    X(fragment_registers, SQ_FITTED(0.674, 0.6)) /* likewise, with matrix units */ \
    X(staging_registers, SQ_FITTED(0.554, 0.5)) /* for each word that it copies through a register */ \
    X(address_registers, SQ_FITTED(3.77, 3)) /* for each load from the device's memory */ \
    X(window_registers, SQ_FITTED(0.126, 0.15)) /* for each word that a stencil's windows share */ \
    X(reordered_operations, SQ_FITTED(2.17e+03, 2300)) /* in a stencil's tile, past which it keeps those */ \
    X(live_registers, SQ_FITTED(0.357, 0.4)) /* the part of those for operands and copies that it needs */ \
    X(spill_cost, SQ_FITTED(10.9, 10)) /* times slower, if it needs twice what it may have */ \
    /* Waits. */ \
    X(barrier_cycles, SQ_FITTED(53.1, 40)) \
    X(stall_warps, SQ_FITTED(1.6, 1)) /* a lone work-group of so many warps is idle half the time */ \
    X(matrix_stall_warps, SQ_FITTED(0.306, 0.3)) /* likewise, with matrix units */ \
    X(second_buffer, SQ_FITTED(0.16, 0.2)) /* steps by which it runs ahead; each further one adds 1 */ \
    X(looped_copies, SQ_FITTED(1.6, 3)) /* that a thread has in flight, in a loop of copies */ \
    X(unrolled_copies, SQ_FITTED(35.8, 32)) /* likewise, in a compiler's unrolled code */ \
    X(fill, SQ_FITTED(0.413, 0.5)) /* latencies at the start and the end of a work-group */ \
    /* The part by which two equal times that overlap take longer than one. */ \
    X(pipe_exposure, SQ_FITTED(0.186, 0.2)) /* arithmetic, shared memory and the link */ \
    X(load_exposure, SQ_FITTED(0.152, 0.1)) /* a step and the copies that run ahead of it */ \
    X(group_exposure, SQ_FITTED(0.622, 0.35)) /* a work-group's waits and the others' work */ \
    X(memory_exposure, SQ_FITTED(0.136, 0.15)) /* multiprocessors, the L2 and the device's memory */ \
    X(spill_exposure, SQ_FITTED(0.0329, 0.03)) /* likewise, a need for registers and their limit */
/* clang-format on */
