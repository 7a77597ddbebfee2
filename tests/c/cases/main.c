#include "cases.h"

_Thread_local seqtune_error error = SEQTUNE_ERROR_INIT;

static const struct {
    const char *name;
    void (*run)(const inputs *);
} cases[] = {
    {"threads", case_threads},
    {"autotuner_threads", case_autotuner_threads},
    {"store_threads_and_forks", case_store_threads_and_forks},
    {"store_signals", case_store_signals},
    {"fork", case_fork},
    {"locale", case_locale},
    {"small_stack", case_small_stack},
    {"failed_allocations", case_failed_allocations},
    {"autotuner_failed_allocations", case_autotuner_failed_allocations},
    {"autotuner_nulls", case_autotuner_nulls},
    {"decide_never_allocates", case_decide_never_allocates},
    {"any_order_of_freeing", case_any_order_of_freeing},
    {"declarations", case_declarations},
    {"nulls", case_nulls},
    {"struct_sizes", case_struct_sizes},
};

int main(int argc, char **argv) {
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (int model = 3; model < argc && !strcmp(argv[1], cases[i].name); model++) {
            fprintf(stderr, "%s\n", argv[model]);
            cases[i].run(&(inputs){argv[2], argv[model]});
            puts("passed");
            fflush(stdout);
        }
    return 0;
}
