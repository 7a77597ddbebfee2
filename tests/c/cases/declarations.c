/* Models with no training, declared from C. */
#include "cases.h"

static const int64_t tiles[] = {16, 32, 64};
static const char *const orders[] = {"rows", "columns"}, *const schedules[] = {"columns", "guided"};

static seqtune_status declare(seqtune_tunable last, const char *constraint, seqtune_model **out) {
    seqtune_tunable tunables[] = {
        {"order", NULL, orders, 2}, {"schedule", NULL, schedules, 2}, last};
    seqtune_declaration kernel = SEQTUNE_DECLARATION_INIT;
    kernel.name = "blur";
    kernel.sizes = (const char *[]){"n"}, kernel.size_count = 1;
    kernel.tunables = tunables, kernel.tunable_count = 3;
    kernel.constraints = &constraint, kernel.constraint_count = 1;
    return seqtune_model_declare(&kernel, out, &error);
}

static void refused(seqtune_tunable last, const char *constraint, const char *cause) {
    seqtune_model *model = NULL;
    CHECK(declare(last, constraint, &model) != SEQTUNE_OK);
    CHECK(!model && strstr(error.message, cause));
}

static seqtune_status declare_tiled(seqtune_loop last, const char *key, seqtune_model **out) {
    static const int64_t sides[] = {16, 32, 64, 128}, warps[] = {1, 2, 4, 8};
    seqtune_tunable tunables[] = {
        {"BM", sides, NULL, 4}, {"BN", sides, NULL, 4}, {"warps", warps, NULL, 4}};
    seqtune_loop loops[] = {{"m", "M", "parallel", {"BM"}}, {"n", "N", "parallel", {"BN"}}, last};
    seqtune_array arrays[] = {
        {"a", "in", {"m", "k"}}, {"b", "in", {"k", "n"}}, {"c", "out", {"m", "n"}}};
    seqtune_tiling tiling = SEQTUNE_TILING_INIT;
    tiling.loops = loops, tiling.loop_count = 3, tiling.arrays = arrays, tiling.array_count = 3;
    tiling.flops = "2 * m * n * k", tiling.element_bytes = "2";
    tiling.keys = (const char *[]){key, "matrix_units"}, tiling.key_count = 2;
    tiling.values = (const char *[]){"32 * warps", "1"};
    seqtune_declaration kernel = SEQTUNE_DECLARATION_INIT;
    kernel.name = "product";
    kernel.sizes = (const char *[]){"M", "N", "K"}, kernel.size_count = 3;
    kernel.tunables = tunables, kernel.tunable_count = 3, kernel.tiling = &tiling;
    return seqtune_model_declare(&kernel, out, &error);
}

static void a_tiling_answers_at_once(void) {
    seqtune_level levels[] = {SEQTUNE_LEVEL_INIT(SEQTUNE_DEVICE),
                              SEQTUNE_LEVEL_INIT(SEQTUNE_MULTIPROCESSOR),
                              SEQTUNE_LEVEL_INIT(SEQTUNE_THREAD)};
    levels[0].children = 108, levels[1].children = 1024;
    seqtune_loop reduction = {"k", "K", "reduction", {"32"}};
    seqtune_machine *machine;
    seqtune_model *model;
    seqtune_tuner *tuner;
    OK(seqtune_machine_create("card", levels, 3, sizeof *levels, &machine, &error));
    OK(declare_tiled(reduction, "threads", &model));
    OK(seqtune_model_bind(model, machine, NULL, &tuner, &error));
    seqtune_decision small = SEQTUNE_DECISION_INIT, all[70];
    size_t count;
    OK(seqtune_tuner_decide(tuner, (int64_t[]){16, 16, 4096}, 3, &small, &error));
    OK(seqtune_tuner_top(tuner, (int64_t[]){8192, 8192, 4096}, 3, all, 70, sizeof *all, &count,
                         &error));
    CHECK(small.basis == SEQTUNE_ESTIMATED && small.tunables[0] * small.tunables[1] <= 32 * 32);
    /* One warp cannot hold the sums of 128 by 128. */
    CHECK(count == 63 && all[0].tunables[0] * all[0].tunables[1] >= 64 * 128);
    seqtune_tuner_free(tuner);
    seqtune_model_free(model);
    seqtune_machine_free(machine);

    CHECK(declare_tiled(reduction, "treads", &model) && strstr(error.message, "\"treads\""));
    CHECK(declare_tiled((seqtune_loop){"k", "K", "serial", {NULL}}, "threads", &model) &&
          strstr(error.message, "loops[2]"));
    CHECK(declare_tiled((seqtune_loop){"k", "Q", "reduction", {NULL}}, "threads", &model) &&
          strstr(error.message, "\"Q\""));
}

void case_declarations(const inputs *in) {
    (void)in;
    a_tiling_answers_at_once();
    seqtune_tunable tile = {"tile", tiles, NULL, 3};
    seqtune_machine *machine;
    seqtune_model *model;
    seqtune_tuner *tuner;
    OK(seqtune_machine_probe(NULL, &machine, &error));
    OK(declare(tile, "tile <= n and order != schedule", &model));
    OK(seqtune_model_bind(model, machine, NULL, &tuner, &error));
    seqtune_decision all[12];
    size_t count;
    OK(seqtune_tuner_top(tuner, (int64_t[]){40}, 1, all, 12, sizeof *all, &count, &error));
    CHECK(count == 6 && all[0].tunables[2] == 16 && all[0].basis == SEQTUNE_FALLBACK);
    CHECK(!strcmp(seqtune_model_label(model, 0, all[0].tunables[0]), "rows"));
    CHECK(!strcmp(seqtune_model_label(model, 1, all[0].tunables[1]), "columns"));
    seqtune_tuner_free(tuner);
    seqtune_model_free(model);
    seqtune_machine_free(machine);

    refused(tile, "tiles <= n", "\"tiles\"");
    refused(tile, "1\nsize\tm", "not one line");
    refused(tile, NULL, "NULL");
    refused((seqtune_tunable){NULL, tiles, NULL, 3}, "1", "NULL");
    refused((seqtune_tunable){"n", tiles, NULL, 3}, "1", "used twice");
    refused((seqtune_tunable){"tile", tiles, orders, 2}, "1", "either values or labels");
    refused((seqtune_tunable){"tile", tiles, NULL, 0}, "1", "at least one");
    refused((seqtune_tunable){"tile", (int64_t[]){4, 4}, NULL, 2}, "1", "twice");
    CHECK(seqtune_model_declare(NULL, &model, &error) == SEQTUNE_BAD_ARGUMENT);
}
