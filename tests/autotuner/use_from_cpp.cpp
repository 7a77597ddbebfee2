// use_from_cpp CASE [FOLDER...]: each case uses seqtune.hpp as a program would.
#include <array>
#include <cstdio>
#include <filesystem>
#include <seqtune.hpp>
#include <thread>

#define CHECK(...)                                                                                 \
    if (!(__VA_ARGS__)) throw std::logic_error(std::to_string(__LINE__) + ": " #__VA_ARGS__)

using seqtune::Autotuner, seqtune::Decision, seqtune::Machine, seqtune::Model;
using Folders = std::vector<std::string>;

static void work(int64_t, int64_t ms) {
    std::this_thread::sleep_for(std::chrono::milliseconds(ms));
}

static seqtune::Tuner nap() {
    return Model::declare("nap", {"n"}, {{"ms", {9, 1, 5}}}).bind(Machine::host());
}

// On a made-up clock. Prints how many trials it took, and the choice.
static void settle(const Autotuner &tuner) {
    int trials = 0;
    for (Decision d = tuner.choose({100}); d.trial(); d = tuner.choose({100}), trials++)
        tuner.record({100}, d, 1e-3 * double(d["ms"]));
    std::printf("%d %d\n", trials, int(tuner.best({100})["ms"]));
    if (tuner.store_problem()) std::puts(tuner.store_problem());
}

static void three_lines() {
    size_t n = 100;
    auto model = seqtune::Model::declare("nap", {"n"}, {{"ms", {9, 1, 5}}});
    seqtune::Autotuner tuner(model.bind(seqtune::Machine::host()), "folder");
    for (int call = 0; call < 200 && tuner.choose({n}).trial(); call++)
        tuner.run({n}, [&](const seqtune::Decision &d) { work(int64_t(n), d["ms"]); });
}

template <class Call> static bool fails(seqtune_status status, std::string_view words, Call call) {
    try {
        call();
    } catch (const seqtune::Error &error) {
        return error.status() == status && std::string_view(error.what()).find(words) != words.npos;
    }
    return false;
}

static void values() {
    const std::vector<unsigned> tiles = {16, 32};
    const Decision d = Model::declare("k", {"m", "n"},
                                      {{"zero", {0}},
                                       {"tile", tiles},
                                       {"order", {"by rows", "across"}},
                                       {"kind", Folders{"fast"}}},
                                      {"tile >= n", "order != 'across'"})
                           .bind(Machine::host())
                           .decide({size_t(5), short(20)}); // which outlives its tuner and model
    CHECK(d["zero"] == 0 && d["tile"] == 32 && !d.trial());
    CHECK(d.label("order") == "by rows" && d.label("kind") == "fast");
    CHECK(fails(SEQTUNE_UNKNOWN_NAME, "k: \"tiles\" is no tunable. There are: zero, tile, order",
                [&] { d["tiles"]; }));
    CHECK(fails(SEQTUNE_BAD_ARGUMENT, "label()", [&] { d["order"]; }));
    CHECK(fails(SEQTUNE_BAD_ARGUMENT, "[]", [&] { d.label("tile"); }));
    CHECK(fails(SEQTUNE_BAD_ARGUMENT, "either", [] {
        Model::declare("k", {}, {{"t", {1, "a"}}});
    }));
    CHECK(fails(SEQTUNE_UNREADABLE, "missing.onnx", [] { Model::load("missing.onnx"); }));
    CHECK(fails(SEQTUNE_BAD_SIZE, "", [] { nap().decide({1, 2}); }));
    CHECK(fails(SEQTUNE_PAST_LIMIT, "sizes", [] { nap().decide(std::vector<int>(33, 1)); }));
    CHECK(fails(SEQTUNE_BAD_ARGUMENT, "no name", [] { Autotuner(nap(), ""); }));
    CHECK(Model::declare("k", {}, {{"t", {7}}}).bind(Machine::host()).decide({})["t"] == 7);

    auto matmul = Model::builtin("matmul").bind(Machine::host(), {{"dtype", "float64"}});
    const Decision tree = matmul.decide(std::array{512, 512, 512});
    CHECK(std::string_view(seqtune_tuner_variant(matmul.get(), 0)) == "float64");
    CHECK(tree.steps() && tree.block(0, "nBlock") == tree.get()->steps[0].tunables[1]);
    CHECK(fails(SEQTUNE_BAD_ARGUMENT, "block()", [&] { tree["nBlock"]; }));
    CHECK(fails(SEQTUNE_BAD_ARGUMENT, "no step", [&] { tree.block(tree.steps(), "nBlock"); }));
}

static void results() {
    const Autotuner tuner(nap(), seqtune::Store::none());
    int calls = 0, thrown = 0;
    CHECK(&tuner.run({1}, [&](const Decision &) -> int & { return ++calls; }) == &calls);
    CHECK(*tuner.run({1}, [](const Decision &) { return std::make_unique<int>(3); }) == 3);
    for (calls = 0; calls < 60; calls++) try {
            tuner.run({100}, [](const Decision &d) {
                if (d["ms"] == 9) throw std::range_error("at once, so it looks the fastest");
                work(0, 1);
            });
        } catch (const std::range_error &) {
            thrown++;
        }
    CHECK(thrown > 0 && thrown < 5 && tuner.best({100})["ms"] != 9);

    for (calls = 0; calls < 10; calls++) try { // a bad input, which every configuration refuses
            tuner.run({7}, [](const Decision &) { throw std::range_error("bad input"); });
        } catch (const std::range_error &) {
        }
    const Decision winner = tuner.best({100});
    tuner.record_failure({100}, winner);
    CHECK(tuner.best({100})["ms"] != winner["ms"]);
    tuner.reset({100});
    CHECK(tuner.choose({100}).trial());
}

static void nested() {
    const Autotuner outer(nap(), seqtune::Store::none());
    const Autotuner inner(nap(), seqtune::Store::none(), {8, "", /* recheck */ 0});
    auto call = [&] {
        outer.run({1}, [&](auto &) { inner.run({1}, [](auto &) { work(0, 1); }); });
        return seqtune_autotuner_line_count(outer.get()) > 1;
    };
    while (inner.choose({1}).trial()) CHECK(!call());
    CHECK(call());
}

static void format_1(const std::filesystem::path &folder) {
    std::vector<seqtune_level> levels = {SEQTUNE_LEVEL_INIT(SEQTUNE_MEMORY),
                                         SEQTUNE_LEVEL_INIT(SEQTUNE_CORE)};
    levels[0].children = 4, levels[0].bandwidth = 2e10;
    auto tuner = Model::load("blur.onnx").bind(Machine("m", levels), {{"bits", "64"}});
    const Autotuner stored(tuner, folder, {16, "v 1"});
    const Decision d = stored.choose({5000});
    CHECK(!d.trial() && d["tile"] == 64 && d.label("order") == "a,b%" && !stored.store_problem());
    std::printf("%zu\n", seqtune_autotuner_line_count(stored.get()));
}

int main(int argc, char **argv) {
    const std::string_view name = argv[1];
    if (name == "three_lines") three_lines();
    if (name == "values") values();
    if (name == "results") results();
    if (name == "nested") nested();
    if (name == "format_1") format_1(argv[2]);
    if (name == "default") settle(Autotuner(nap()));
    if (name == "two") settle(Autotuner(nap(), {"shipped/", "~/.cache/app"}));
    if (name == "folders") settle(Autotuner(nap(), Folders(argv + 2, argv + argc)));
    std::puts("done");
}
