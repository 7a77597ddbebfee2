/* What programs built against ABI 1 rely on, for 64-bit targets. Lines here are only ever added,
 * but for the size of a struct that has grown. It compiles as C99 and as C++11. */
#include "seqtune.h"
#include "seqtune_estimate.h"

#define JOIN(a, b) a##b
#define NAMED_AFTER(line) JOIN(pin_, line)
#define PIN(condition) typedef char NAMED_AFTER(__LINE__)[(condition) ? 1 : -1]

PIN(sizeof(seqtune_error) == 512);
PIN(offsetof(seqtune_error, size) == 0);
PIN(offsetof(seqtune_error, message) == 4);

PIN(sizeof(seqtune_level) == 96);
PIN(offsetof(seqtune_level, kind) == 0);
PIN(offsetof(seqtune_level, children) == 8);
PIN(offsetof(seqtune_level, bytes) == 16);
PIN(offsetof(seqtune_level, lanes) == 24);
PIN(offsetof(seqtune_level, cache_bytes) == 32);
PIN(offsetof(seqtune_level, alignment) == 40);
PIN(offsetof(seqtune_level, bandwidth) == 48);
PIN(offsetof(seqtune_level, latency) == 56);
PIN(offsetof(seqtune_level, flops) == 64);
PIN(offsetof(seqtune_level, registers) == 72);
PIN(offsetof(seqtune_level, resident_threads) == 80);
PIN(offsetof(seqtune_level, matrix_flops) == 88);

PIN(offsetof(seqtune_autotuner_options, version) == 8);
PIN(offsetof(seqtune_autotuner_options, machine_name) == 16);
PIN(offsetof(seqtune_autotuner_options, folders) == 24);
PIN(offsetof(seqtune_autotuner_options, folder_count) == 32);
PIN(offsetof(seqtune_autotuner_options, recheck) == 40);

PIN(sizeof(seqtune_merge_counts) == 32);
PIN(offsetof(seqtune_merge_counts, learned) == 8);
PIN(offsetof(seqtune_merge_counts, foreign) == 16);
PIN(offsetof(seqtune_merge_counts, damaged) == 24);

PIN(sizeof(seqtune_product) == 28);
PIN(offsetof(seqtune_product, times) == 0);
PIN(offsetof(seqtune_product, m) == 4);
PIN(offsetof(seqtune_product, n) == 8);
PIN(offsetof(seqtune_product, k) == 12);
PIN(offsetof(seqtune_product, element_bytes) == 16);
PIN(offsetof(seqtune_product, flags) == 20);
PIN(offsetof(seqtune_product, warps_down) == 24);

PIN(sizeof(seqtune_counts) == 176);
PIN(offsetof(seqtune_counts, size) == 0);
PIN(offsetof(seqtune_counts, groups) == 4);
PIN(offsetof(seqtune_counts, threads) == 8);
PIN(offsetof(seqtune_counts, stages) == 12);
PIN(offsetof(seqtune_counts, longest) == 16);
PIN(offsetof(seqtune_counts, busiest) == 20);
PIN(offsetof(seqtune_counts, memory_bytes) == 24);
PIN(offsetof(seqtune_counts, steps) == 28);
PIN(offsetof(seqtune_counts, arithmetic) == 32);
PIN(offsetof(seqtune_counts, index) == 36);
PIN(offsetof(seqtune_counts, special) == 40);
PIN(offsetof(seqtune_counts, shuffles) == 44);
PIN(offsetof(seqtune_counts, barriers) == 48);
PIN(offsetof(seqtune_counts, loads) == 52);
PIN(offsetof(seqtune_counts, stores) == 56);
PIN(offsetof(seqtune_counts, atomics) == 60);
PIN(offsetof(seqtune_counts, shared_loads) == 64);
PIN(offsetof(seqtune_counts, load_bytes) == 68);
PIN(offsetof(seqtune_counts, store_bytes) == 72);
PIN(offsetof(seqtune_counts, load_lines) == 76);
PIN(offsetof(seqtune_counts, store_lines) == 80);
PIN(offsetof(seqtune_counts, copied_bytes) == 84);
PIN(offsetof(seqtune_counts, staged_bytes) == 88);
PIN(offsetof(seqtune_counts, bank_cycles) == 92);
PIN(offsetof(seqtune_counts, waits) == 96);
PIN(offsetof(seqtune_counts, waited_loads) == 100);
PIN(offsetof(seqtune_counts, pipelined_waits) == 104);
PIN(offsetof(seqtune_counts, live_registers) == 108);
PIN(offsetof(seqtune_counts, optional_registers) == 112);
PIN(offsetof(seqtune_counts, step_loads) == 116);
PIN(offsetof(seqtune_counts, buffer_bytes) == 120);
PIN(offsetof(seqtune_counts, shared_bytes) == 124);
PIN(offsetof(seqtune_counts, compiled_registers) == 128);
PIN(offsetof(seqtune_counts, compiled_spill_bytes) == 132);
PIN(offsetof(seqtune_counts, compiled_shared_bytes) == 136);
PIN(offsetof(seqtune_counts, stalls) == 140);
PIN(offsetof(seqtune_counts, cache_bytes) == 144);
PIN(offsetof(seqtune_counts, products) == 152);
PIN(offsetof(seqtune_counts, product_count) == 160);
PIN(offsetof(seqtune_counts, product_stride) == 168);

PIN(sizeof(seqtune_estimate) == 32);
PIN(offsetof(seqtune_estimate, size) == 0);
PIN(offsetof(seqtune_estimate, limit) == 4);
PIN(offsetof(seqtune_estimate, seconds) == 8);
PIN(offsetof(seqtune_estimate, registers) == 16);
PIN(offsetof(seqtune_estimate, shared_bytes) == 20);
PIN(offsetof(seqtune_estimate, resident_groups) == 24);

PIN(SEQTUNE_NO_MATRIX_UNITS == 1);
PIN(SEQTUNE_A_ALONG_M == 2);
PIN(SEQTUNE_B_ALONG_N == 4);
PIN(SEQTUNE_A_COMPUTED == 8);
PIN(SEQTUNE_A_KEPT == 16);
PIN(SEQTUNE_WAVES == 0);
PIN(SEQTUNE_OCCUPANCY == 1);
PIN(SEQTUNE_BANDWIDTH == 2);
PIN(SEQTUNE_ARITHMETIC == 3);
PIN(SEQTUNE_TOO_MANY_THREADS == 4);
PIN(SEQTUNE_TOO_MUCH_SHARED_MEMORY == 5);

PIN(sizeof(seqtune_probe_options) == 32);
PIN(offsetof(seqtune_probe_options, size) == 0);
PIN(offsetof(seqtune_probe_options, root) == 8);
PIN(offsetof(seqtune_probe_options, cpus) == 16);
PIN(offsetof(seqtune_probe_options, cpu_count) == 24);

PIN(sizeof(seqtune_evaluator) == 32);
PIN(offsetof(seqtune_evaluator, size) == 0);
PIN(offsetof(seqtune_evaluator, context) == 8);
PIN(offsetof(seqtune_evaluator, run) == 16);
PIN(offsetof(seqtune_evaluator, release) == 24);

PIN(sizeof(seqtune_loop) == 56);
PIN(sizeof(seqtune_array) == 80);
PIN(sizeof(seqtune_tiling) == 80);
PIN(offsetof(seqtune_declaration, tiling) == 64);

PIN(sizeof(seqtune_rule) == 48);
PIN(offsetof(seqtune_rule, kind) == 0);
PIN(offsetof(seqtune_rule, loop) == 8);
PIN(offsetof(seqtune_rule, multiple_of) == 16);
PIN(offsetof(seqtune_rule, at_least) == 24);
PIN(offsetof(seqtune_rule, at_most) == 32);
PIN(offsetof(seqtune_rule, power_of_two) == 40);
PIN(offsetof(seqtune_rule, divides) == 44);

PIN(sizeof(seqtune_bind_options) == 112);
PIN(offsetof(seqtune_bind_options, size) == 0);
PIN(offsetof(seqtune_bind_options, size_names) == 8);
PIN(offsetof(seqtune_bind_options, size_count) == 16);
PIN(offsetof(seqtune_bind_options, variant_names) == 24);
PIN(offsetof(seqtune_bind_options, variant_values) == 32);
PIN(offsetof(seqtune_bind_options, variant_count) == 40);
PIN(offsetof(seqtune_bind_options, allow) == 48);
PIN(offsetof(seqtune_bind_options, allow_count) == 56);
PIN(offsetof(seqtune_bind_options, rules) == 64);
PIN(offsetof(seqtune_bind_options, rule_count) == 72);
PIN(offsetof(seqtune_bind_options, rule_stride) == 80);
PIN(offsetof(seqtune_bind_options, tiled) == 88);
PIN(offsetof(seqtune_bind_options, tiled_count) == 96);
PIN(offsetof(seqtune_bind_options, max_pipeline) == 104);

PIN(sizeof(seqtune_step) == 144);
PIN(offsetof(seqtune_step, level) == 0);
PIN(offsetof(seqtune_step, pipeline) == 4);
PIN(offsetof(seqtune_step, footprint_bytes) == 8);
PIN(offsetof(seqtune_step, tunables) == 16);
PIN(offsetof(seqtune_step, ways) == 80);

PIN(sizeof(seqtune_decision) == 2688);
PIN(offsetof(seqtune_decision, size) == 0);
PIN(offsetof(seqtune_decision, basis) == 4);
PIN(offsetof(seqtune_decision, tunable_count) == 8);
PIN(offsetof(seqtune_decision, step_count) == 12);
PIN(offsetof(seqtune_decision, tunables) == 16);
PIN(offsetof(seqtune_decision, steps) == 528);

PIN(sizeof(seqtune_prediction) == 32);
PIN(offsetof(seqtune_prediction, seconds) == 0);
PIN(offsetof(seqtune_prediction, low) == 8);
PIN(offsetof(seqtune_prediction, high) == 16);
PIN(offsetof(seqtune_prediction, measured) == 24);

PIN(SEQTUNE_ABI_VERSION == 1);
PIN(SEQTUNE_UNKNOWN == -1);
PIN(SEQTUNE_MAX_LEVELS == 16);
PIN(SEQTUNE_MAX_LOOPS == 8);
PIN(SEQTUNE_MAX_SIZES == 32);
PIN(SEQTUNE_MAX_TUNABLES == 64);
PIN(SEQTUNE_MAX_RULES == 64);
PIN(SEQTUNE_OK == 0);
PIN(SEQTUNE_BAD_ARGUMENT == 1);
PIN(SEQTUNE_NO_MEMORY == 2);
PIN(SEQTUNE_UNREADABLE == 3);
PIN(SEQTUNE_BAD_MODEL == 4);
PIN(SEQTUNE_NEWER_FORMAT == 5);
PIN(SEQTUNE_UNSUPPORTED_GRAPH == 6);
PIN(SEQTUNE_BAD_MACHINE == 7);
PIN(SEQTUNE_BAD_SIZE == 8);
PIN(SEQTUNE_UNKNOWN_NAME == 9);
PIN(SEQTUNE_NOTHING_FITS == 10);
PIN(SEQTUNE_ILLEGAL == 11);
PIN(SEQTUNE_SHORT_BUFFER == 12);
PIN(SEQTUNE_EXHAUSTED == 13);
PIN(SEQTUNE_PAST_LIMIT == 14);
PIN(SEQTUNE_UNWRITABLE == 15);
PIN(SEQTUNE_CLUSTER == 0);
PIN(SEQTUNE_MEMORY == 1);
PIN(SEQTUNE_CACHE == 2);
PIN(SEQTUNE_CORE == 3);
PIN(SEQTUNE_DEVICE == 4);
PIN(SEQTUNE_MULTIPROCESSOR == 5);
PIN(SEQTUNE_THREAD == 6);
PIN(SEQTUNE_SIZES == 0);
PIN(SEQTUNE_TUNABLES == 1);
PIN(SEQTUNE_LOOPS == 2);
PIN(SEQTUNE_VARIANTS == 3);
PIN(SEQTUNE_LEARNED == 0);
PIN(SEQTUNE_EXTRAPOLATED == 1);
PIN(SEQTUNE_FALLBACK == 2);
PIN(SEQTUNE_ESTIMATED == 3);
PIN(SEQTUNE_SYSTEMS == 0);
PIN(SEQTUNE_PROGRAMS == 1);

int main(void) {
    seqtune_error error = SEQTUNE_ERROR_INIT;
    seqtune_probe_options probe = SEQTUNE_PROBE_OPTIONS_INIT;
    seqtune_evaluator evaluator = SEQTUNE_EVALUATOR_INIT;
    seqtune_bind_options bind = SEQTUNE_BIND_OPTIONS_INIT;
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    seqtune_level level = SEQTUNE_LEVEL_INIT(SEQTUNE_CORE);
    int sized = error.size == sizeof error && probe.size == sizeof probe &&
                evaluator.size == sizeof evaluator && bind.size == sizeof bind &&
                decision.size == sizeof decision;
    int empty = !probe.root && !evaluator.run && !bind.allow && level.flops == SEQTUNE_UNKNOWN;
    return !(sized && empty && seqtune_abi_version() == SEQTUNE_ABI_VERSION);
}
