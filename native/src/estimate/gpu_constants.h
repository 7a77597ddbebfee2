/* The cost model's constants for GPUs. Each has the figure that benchmarks/estimates fitted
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
    X(queueing, SQ_FITTED(0.766, 1)) /* more latency, when the memory is always busy */ \
    /* Instructions of one thread, besides its arithmetic. */ \
    X(step_instructions, SQ_FITTED(38.5, 30)) /* for each of its tiles in each step */ \
    X(group_instructions, SQ_FITTED(31.9, 50)) /* to start and end */ \
    X(load_instructions, SQ_FITTED(2.26, 2)) /* for each load from shared memory */ \
    X(copy_instructions, SQ_FITTED(8.23, 15)) /* for each load from the device's memory */ \
    X(store_instructions, SQ_FITTED(3.76, 5)) /* for each store to it */ \
    X(atomic_instructions, SQ_FITTED(16, 16)) /* for each atomic sum */ \
    X(index_instructions, SQ_FITTED(0.15, 0.15)) /* for each operation on an address or a mask */ \
    X(special_instructions, SQ_FITTED(4, 4)) /* for each exponential, root or division */ \
    X(shuffle_instructions, SQ_FITTED(4, 4)) /* for each round of shuffles */ \
    X(edge_instructions, SQ_FITTED(30, 30)) /* operations on masks for each load, where tiles cross an edge */ \
    X(chained_instructions, SQ_FITTED(8, 8)) /* for each result of a nest's first product */ \
    X(staging_instructions, SQ_FITTED(1.53, 2)) /* for each word that passes through a register */ \
    X(matrix_issue, SQ_FITTED(0.0928, 0.1)) /* the part of them that holds up the matrix units */ \
    X(matrix_wait, SQ_FITTED(0.5, 0.5)) /* likewise, of its arithmetic */ \
    X(lone_warp_cost, SQ_FITTED(1.46, 1.5)) /* times slower, on matrix units made for four warps */ \
    X(edge_cost, SQ_FITTED(0.0672, 0.05)) /* more, where tiles cross the problem's edge */ \
    X(stage_cost, SQ_FITTED(0.0981, 0.1)) /* steps lost for each further buffer of a pipeline */ \
    /* Cycles of shared memory, for one warp. */ \
    X(copy_cycles, SQ_FITTED(1.38, 2)) /* for each load from the device's memory */ \
    X(scatter_cost, SQ_FITTED(0.282, 0.3)) /* more, for each further line that it touches */ \
    X(line_cycles, SQ_FITTED(1, 1)) /* for each further line of a load through the L1 */ \
    X(turning_cycles, SQ_FITTED(16, 16)) /* for each word of an operand that a wide product needs turned */ \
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
    X(needed_share, SQ_FITTED(0.357, 0.4)) /* the part of those for operands and copies that it needs */ \
    X(kept_share, SQ_FITTED(0.7, 0.7)) /* the part of a kept operand that it holds */ \
    X(spilled_share, SQ_FITTED(0.3, 0.3)) /* the part of what a compile spilled that its loops need */ \
    X(unspilled_share, SQ_FITTED(0.9, 0.9)) /* the most of its registers that code which did not spill needs */ \
    X(spill_cost, SQ_FITTED(10.9, 10)) /* times slower, if it needs twice what it may have */ \
    /* Waits. */ \
    X(barrier_cycles, SQ_FITTED(53.1, 40)) \
    X(shuffle_cycles, SQ_FITTED(30, 30)) /* for each round */ \
    X(matrix_latency, SQ_FITTED(8, 8)) /* cycles for each matrix instruction that waits for the last */ \
    X(stall_warps, SQ_FITTED(1.6, 1)) /* a lone work-group of so many warps is idle half the time */ \
    X(matrix_stall_warps, SQ_FITTED(0.306, 0.3)) /* likewise, with matrix units */ \
    X(second_buffer, SQ_FITTED(0.16, 0.2)) /* steps by which it runs ahead; each further one adds 1 */ \
    X(looped_copies, SQ_FITTED(1.6, 3)) /* that a thread has in flight, in a loop of copies */ \
    X(loads_in_flight, SQ_FITTED(35.8, 32)) /* likewise, in a compiler's unrolled code */ \
    X(lines_in_flight, SQ_FITTED(16, 16)) /* that a warp has in flight, reading through the L1 */ \
    X(tail, SQ_FITTED(0.3, 0.3)) /* waves that are lost if the longest work-group takes twice the mean */ \
    X(fill, SQ_FITTED(0.413, 0.5)) /* latencies at the start and the end of a work-group */ \
    /* The part by which two equal times that overlap take longer than one. */ \
    X(pipe_exposure, SQ_FITTED(0.186, 0.2)) /* arithmetic, shared memory and the link */ \
    X(load_exposure, SQ_FITTED(0.152, 0.1)) /* a step and the copies that run ahead of it */ \
    X(group_exposure, SQ_FITTED(0.622, 0.35)) /* a work-group's waits and the others' work */ \
    X(l2_exposure, SQ_FITTED(0.15, 0.15)) /* multiprocessors and the L2 */ \
    X(memory_exposure, SQ_FITTED(0.136, 0.15)) /* those and the device's memory */ \
    X(spill_exposure, SQ_FITTED(0.0329, 0.03)) /* likewise, a need for registers and their limit */
/* clang-format on */
