// Tunes an OpenMP loop's threads, schedule and chunk while it runs, with no model.
//
//     tune_loop STORE [CALLS [N]]
//
// STORE is a folder. Stop the program at any time: its next run resumes.
#include <iostream>
#include <omp.h>
#include <seqtune.hpp>

// Later rows take longer, so the schedule matters.
static double triangle(long n, const seqtune::Decision &d) {
    auto schedule = d.label("schedule");
    omp_set_schedule(schedule == "static"    ? omp_sched_static
                     : schedule == "dynamic" ? omp_sched_dynamic
                                             : omp_sched_guided,
                     int(d["chunk"]));
    double sum = 0;
#pragma omp parallel for num_threads(int(d["threads"])) schedule(runtime) reduction(+ : sum)
    for (long row = 0; row < n; row++)
        for (long column = 0; column <= row; column++) sum += 1.0 / double(1 + row + column);
    return sum;
}

static void show(const char *what, const seqtune::Decision &d) {
    std::cout << what << " threads=" << d["threads"] << " schedule=" << d.label("schedule")
              << " chunk=" << d["chunk"] << '\n';
}

int main(int argc, char **argv) try {
    if (argc < 2) throw std::invalid_argument("usage: tune_loop STORE [CALLS [N]]");
    long calls = argc > 2 ? std::stol(argv[2]) : 100, n = argc > 3 ? std::stol(argv[3]) : 2000;

    auto model = seqtune::Model::declare("triangle", {"n"},
                                         {{"threads", {1, 2, 4, 8, 16, 32, 64, 128}},
                                          {"schedule", {"static", "dynamic", "guided"}},
                                          {"chunk", {1, 8, 64, 512}}},
                                         {"threads <= machine.leaves"});
    seqtune::AutotunerOptions options;
    options.version = "1"; // change it when the loop changes
    seqtune::Autotuner tuner(model.bind(seqtune::Machine::host()), argv[1], options);

    double sum = 0;
    for (long call = 0; call < calls; call++) {
        auto used = tuner.run({n}, [&](const seqtune::Decision &d) {
            sum = triangle(n, d);
            return d;
        });
        if (used.trial()) show("tried", used);
    }
    show("best", tuner.best({n}));
    std::cout << "sum " << sum << '\n';
    if (const char *problem = tuner.store_problem()) std::cerr << "tune_loop: " << problem << '\n';
} catch (const std::exception &error) {
    std::cerr << "tune_loop: " << error.what() << '\n';
    return 2;
}
