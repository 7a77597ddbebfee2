/* The cost model's constants for GPUs. Each has the figure that benchmarks/estimates fitted
 * to real timings, and then the guess from which every fit starts. */
#pragma once

#define SQ_FITTED(figure, guess) figure

/* clang-format off */
#define SQ_GPU_CONSTANTS(X) \
    /* Factors on the machine's own speeds. */ \
    X(device_bandwidth, SQ_FITTED(0.871, 0.8)) \
    X(multiprocessor_bandwidth, SQ_FITTED(1, 1)) \
    X(load_latency, SQ_FITTED(0.717, 0.8)) \
    /* The device. */ \
    X(launch_seconds, SQ_FITTED(3.98e-06, 5e-06)) \
    X(dispatch_cycles, SQ_FITTED(0.687, 0.7)) /* for a GPU to start one work-group */ \
    X(idle_relief, SQ_FITTED(0.245, 0.3)) /* the gain in speed as the other multiprocessors fall idle */ \
    X(l2_bytes, SQ_FITTED(41.2, 48)) /* that the L2 sends in a cycle, for each multiprocessor */ \
    X(link_bytes, SQ_FITTED(55.9, 64)) /* that one multiprocessor can take in a cycle */ \
    X(line_waste, SQ_FITTED(0.733, 0.7)) /* the cost of a line's unused byte, against a used one */ \
    X(queueing, SQ_FITTED(0.567, 0.7)) /* more latency, when the memory is always busy */ \
    X(burst_cost, SQ_FITTED(0.119, 0.1)) /* the part of the memory's speed lost if threads issue many loads at once */ \
    /* Instructions of one thread, besides its arithmetic. */ \
    X(step_instructions, SQ_FITTED(24.4, 30)) /* for each of its tiles in each step */ \
    X(group_instructions, SQ_FITTED(17.5, 20)) /* to start and end */ \
    X(load_instructions, SQ_FITTED(3.54, 4)) /* for each load from shared memory */ \
    X(operand_instructions, SQ_FITTED(5.07, 6)) /* likewise, of a product's operand */ \
    X(copy_instructions, SQ_FITTED(4.27, 5)) /* for each load from the device's memory */ \
    X(store_instructions, SQ_FITTED(3.65, 4)) /* for each store to it */ \
    X(atomic_instructions, SQ_FITTED(16, 16)) /* for each atomic sum */ \
    X(index_instructions, SQ_FITTED(0.333, 0.3)) /* for each operation on an address or a mask */ \
    X(special_instructions, SQ_FITTED(4.13, 4)) /* for each exponential, root or division */ \
    X(shuffle_instructions, SQ_FITTED(3.9, 4)) /* for each round of shuffles */ \
    X(edge_instructions, SQ_FITTED(57, 50)) /* operations on masks for each load, where tiles cross an edge */ \
    X(chained_instructions, SQ_FITTED(8.85, 8)) /* for each result of a nest's first product */ \
    X(staging_instructions, SQ_FITTED(1.99, 2)) /* for each word that passes through a register */ \
    X(matrix_issue, SQ_FITTED(0.0849, 0.1)) /* the part of them that holds up the matrix units */ \
    X(matrix_wait, SQ_FITTED(0.267, 0.3)) /* likewise, of its arithmetic */ \
    X(lone_warp_cost, SQ_FITTED(1.37, 1.5)) /* times slower, on matrix units made for four warps */ \
    X(edge_cost, SQ_FITTED(0.1, 0.1)) /* more, where tiles cross the problem's edge */ \
    X(stage_cost, SQ_FITTED(0.0938, 0.1)) /* steps lost for each further buffer of a pipeline */ \
    /* Cycles of shared memory, for one warp. */ \
    X(copy_cycles, SQ_FITTED(0.709, 0.8)) /* for each load from the device's memory */ \
    X(scatter_cost, SQ_FITTED(0.292, 0.3)) /* more, for each further line that it touches */ \
    X(line_cycles, SQ_FITTED(1.98, 2)) /* for each further line of a load through the L1 */ \
    X(stored_sums, SQ_FITTED(1.35, 0.9)) /* the part of its multiply-adds after which such code stores a sum */ \
    X(turning_cycles, SQ_FITTED(15.9, 16)) /* for each word of an operand that a wide product needs turned */ \
    X(wide_load_cost, SQ_FITTED(0.337, 0.33)) /* for each further word of a vector */ \
    X(split_warp_cost, SQ_FITTED(0.305, 0.3)) /* the part more, if it spans rows of a stencil */ \
    /* Registers of one thread. Those that are not fitted are from ptxas's counts. */ \
    X(reserved_registers, 28) \
    X(operand_registers, 0.15) /* for each word that its tile reads */ \
    X(unrolled_registers, SQ_FITTED(0.285, 0.4)) /* likewise, where a compiler made the tile and unrolled its step */ \
    X(fragment_registers, SQ_FITTED(0.967, 0.8)) /* likewise, with matrix units */ \
    X(staging_registers, SQ_FITTED(0.991, 0.5)) /* for each word that it copies through a register */ \
    X(address_registers, SQ_FITTED(1.61, 2)) /* for each load from the device's memory */ \
    X(window_registers, 0.15) /* for each word that a stencil's windows share */ \
    X(reordered_operations, 2300) /* in a stencil's tile, past which it keeps those */ \
    X(needed_share, SQ_FITTED(0.222, 0.35)) /* the part of those for operands and copies that it needs */ \
    X(needed_addresses, SQ_FITTED(0.913, 1)) /* likewise, of those for addresses in a loop of products */ \
    X(kept_share, SQ_FITTED(0.338, 0.3)) /* the part of a kept operand that it holds */ \
    X(spilled_share, SQ_FITTED(0.3, 0.3)) /* the part of what a compile spilled that its loops need */ \
    X(unspilled_share, SQ_FITTED(0.9, 0.9)) /* the most of its registers that code which did not spill needs */ \
    X(spill_cost, SQ_FITTED(7.15, 7)) /* times slower, if it needs twice what it may have */ \
    X(spill_cycles, SQ_FITTED(4.41, 6)) /* with products: for each spilled register of a warp, in each step */ \
    X(spilled_sums_cost, SQ_FITTED(50, 50)) /* as spill_cost, where one product's sums alone are too many */ \
    /* Waits. */ \
    X(barrier_cycles, SQ_FITTED(118, 80)) \
    X(product_cycles, SQ_FITTED(15.5, 20)) /* for the barrier of each product */ \
    X(warp_cycles, SQ_FITTED(65.5, 70)) /* for each warp to start and to end */ \
    X(shuffle_cycles, SQ_FITTED(27.8, 30)) /* for each round */ \
    X(matrix_latency, SQ_FITTED(8.73, 8)) /* cycles for each matrix instruction that waits for the last */ \
    X(arithmetic_latency, SQ_FITTED(3.38, 3)) /* likewise, for each instruction between products */ \
    X(stall_warps, SQ_FITTED(2.24, 1)) /* a lone work-group of so many warps is idle half the time */ \
    X(matrix_stall_warps, SQ_FITTED(0.343, 0.5)) /* likewise, with matrix units */ \
    X(lockstep, SQ_FITTED(1.93, 2)) /* the part of its arithmetic that a lone work-group's products wait for */ \
    X(second_buffer, SQ_FITTED(0.162, 0.2)) /* steps by which it runs ahead; each further one adds 1 */ \
    X(wide_buffer, SQ_FITTED(0.172, 0.2)) /* more, for the further buffer of a wide product */ \
    X(product_overlap, SQ_FITTED(1.91, 2)) /* more, times the part of a step that other products take */ \
    X(looped_copies, SQ_FITTED(4.66, 3)) /* that a thread has in flight, in a loop of copies */ \
    X(loads_in_flight, SQ_FITTED(18.9, 24)) /* likewise, in a compiler's unrolled code */ \
    X(lines_in_flight, SQ_FITTED(3.37, 4)) /* that a warp has in flight, reading through the L1 */ \
    X(fill, SQ_FITTED(0.331, 0.5)) /* latencies at the start and the end of a work-group */ \
    /* The part by which two equal times that overlap take longer than one. */ \
    X(pipe_exposure, SQ_FITTED(0.178, 0.2)) /* arithmetic, shared memory and the link */ \
    X(load_exposure, SQ_FITTED(0.285, 0.2)) /* a step and the copies that run ahead of it */ \
    X(matrix_exposure, SQ_FITTED(0.732, 0.7)) /* a work-group's waits and the others' products */ \
    X(l2_exposure, SQ_FITTED(0.114, 0.15)) /* multiprocessors and the L2 */ \
    X(memory_exposure, SQ_FITTED(0.244, 0.25)) /* those and the device's memory */ \
    X(spill_exposure, SQ_FITTED(0.0232, 0.03)) /* likewise, a need for registers and their limit */
/* clang-format on */
