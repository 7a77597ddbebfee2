#include "machine/host/processor.h"

#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

static const char filler_words[] = "r tm cpu processor";

/* "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz" becomes "intel_xeon_gold_6230". */
static void write_name(sq_processor *processor, sq_span model) {
    char words[sizeof processor->name] = {0};
    model = sq_span_take(&model, '@');
    for (size_t i = 0; i < model.length && i + 1 < sizeof words; i++) {
        char c = model.data[i];
        if (c >= 'A' && c <= 'Z') c = (char)(c - 'A' + 'a');
        words[i] = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : '\0';
    }
    sq_writer name = {processor->name, sizeof processor->name, 0};
    for (const char *word = words; word < words + sizeof words; word += strlen(word) + 1)
        if (*word && !sq_list_has(sq_span_of(filler_words), ' ', word))
            sq_write(&name, "%s%s", name.length ? "_" : "", word);
    if (!name.length) sq_write(&name, "cpu");
}

#if defined(__x86_64__)
/* Opening /proc/cpuinfo on x86 sleeps for 10 ms under many kernels. */
static sq_processor ask_processor(void) {
    unsigned model[12];
    for (unsigned i = 0; i < 3; i++)
        __cpuid(0x80000002 + i, model[4 * i], model[4 * i + 1], model[4 * i + 2], model[4 * i + 3]);
    sq_processor processor = {.lanes = __builtin_cpu_supports("avx512f") ? 16
                                       : __builtin_cpu_supports("avx")   ? 8
                                                                         : 4};
    write_name(&processor, (sq_span){(const char *)model, sizeof model});
    return processor;
}
#endif

static int64_t read_lanes(sq_files *files) {
    sq_span flags = sq_files_field(files, "/proc/cpuinfo", "flags");
    if (sq_list_has(flags, ' ', "avx512f")) return 16;
    if (sq_list_has(flags, ' ', "avx")) return 8;
    if (sq_list_has(flags, ' ', "sse")) return 4;
    flags = sq_files_field(files, "/proc/cpuinfo", "Features");
    if (sq_list_has(flags, ' ', "asimd") || sq_list_has(flags, ' ', "neon")) return 4;
    return SEQTUNE_UNKNOWN;
}

sq_processor sq_processor_read(sq_files *files) {
#if defined(__x86_64__)
    if (!*files->root) return ask_processor();
#endif
    sq_processor processor = {.lanes = read_lanes(files)};
    write_name(&processor, sq_files_field(files, "/proc/cpuinfo", "model name"));
    return processor;
}
