/* libseqtune for C++17, with no code but this header's. A call that fails throws seqtune::Error.
 *
 *     auto model = seqtune::Model::declare("nap", {"n"}, {{"ms", {9, 1, 5}}});
 *     seqtune::Autotuner tuner(model.bind(seqtune::Machine::host()), "folder");
 *     tuner.run({n}, [&](const seqtune::Decision &d) { work(n, d["ms"]); });
 *
 * A copy of an object shares it, any thread may use it, and it keeps alive what it needs. `get()`
 * gives the C object, for the calls of seqtune.h that are not here.
 */
#ifndef SEQTUNE_HPP
#define SEQTUNE_HPP

#include <algorithm>
#include <chrono>
#include <exception>
#include <initializer_list>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "seqtune.h"

namespace seqtune {

class Error : public std::runtime_error {
  public:
    Error(seqtune_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {}
    seqtune_status status() const noexcept { return status_; }

  private:
    seqtune_status status_;
};

namespace detail {

template <class Call, class... Arguments> void call(Call function, Arguments... arguments) {
    seqtune_error error;
    error.size = sizeof error;
    if (seqtune_status status = function(arguments..., &error)) throw Error(status, error.message);
}

template <class Object, class Call, class... Arguments>
std::shared_ptr<Object> create(void (*release)(Object *), Call function, Arguments... arguments) {
    Object *out = nullptr;
    call(function, arguments..., &out);
    return {out, release};
}

inline const char *c_text(const std::string &text) {
    if (text.find('\0') == text.npos) return text.c_str();
    throw Error(SEQTUNE_BAD_ARGUMENT, std::string("there is a NUL after \"") + text.c_str() + '"');
}

/* With a NULL at the end, so that `data()` is never NULL itself. */
inline std::vector<const char *> c_texts(const std::vector<std::string> &texts) {
    std::vector<const char *> pointers(texts.size() + 1);
    std::transform(texts.begin(), texts.end(), pointers.begin(), c_text);
    return pointers;
}

template <class... Types>
using Integers = std::enable_if_t<(std::is_integral_v<Types> && ...), int>;
template <class Range> using Item = std::decay_t<decltype(*std::begin(std::declval<Range &>()))>;

} // namespace detail

/* In the kernel's order: `{m, n}` of any integer types, or a container of integers. */
class Sizes {
  public:
    template <class... Each, detail::Integers<Each...> = 0> Sizes(Each... sizes) : count_(0) {
        (add(static_cast<int64_t>(sizes)), ...);
    }
    template <class Range, detail::Integers<detail::Item<Range>> = 0>
    Sizes(const Range &sizes) : count_(0) {
        for (auto size : sizes) add(static_cast<int64_t>(size));
    }
    const int64_t *data() const noexcept { return count_ ? values_ : nullptr; }
    size_t size() const noexcept { return count_; }

  private:
    void add(int64_t size) {
        if (count_ == SEQTUNE_MAX_SIZES)
            throw Error(SEQTUNE_PAST_LIMIT, "there are too many sizes");
        values_[count_++] = size;
    }
    int64_t values_[SEQTUNE_MAX_SIZES];
    size_t count_;
};

class Machine {
  public:
    /* The CPUs that the caller may use now. */
    static Machine host() {
        return Machine(detail::create(seqtune_machine_free, seqtune_machine_probe, nullptr));
    }
    /* Root first. */
    Machine(const std::string &name, const std::vector<seqtune_level> &levels)
        : Machine(detail::create(seqtune_machine_free, seqtune_machine_create, detail::c_text(name),
                                 levels.data(), levels.size(), sizeof(seqtune_level))) {}
    /* Takes over one that a C call made. */
    explicit Machine(seqtune_machine *machine) : handle_(machine, seqtune_machine_free) {}

    const char *name() const noexcept { return seqtune_machine_name(get()); }
    int64_t leaves() const noexcept { return seqtune_machine_leaves(get()); }
    const seqtune_machine *get() const noexcept { return handle_.get(); }

  private:
    explicit Machine(std::shared_ptr<seqtune_machine> handle) : handle_(std::move(handle)) {}
    std::shared_ptr<seqtune_machine> handle_;
};

class Decision {
  public:
    /* A flat kernel's tunable, if its values are integers. */
    int64_t operator[](std::string_view name) const {
        size_t at = find(name, false);
        if (label_at(at)) refuse(name, "has labels: ask for it with label()");
        return value_.tunables[at];
    }
    /* And if they are labels. The text lives as long as the model. */
    std::string_view label(std::string_view name) const {
        const char *text = label_at(find(name, false));
        if (!text) refuse(name, "has integers: ask for it with []");
        return text;
    }
    /* A tree kernel's tunable at one of its `steps()`, root first. */
    int64_t block(size_t step, std::string_view name) const {
        size_t at = find(name, true);
        if (step >= steps()) refuse(name, "has no step " + std::to_string(step));
        return value_.steps[step].tunables[at];
    }
    size_t steps() const noexcept { return static_cast<size_t>(value_.step_count); }
    /* Whether an Autotuner wants this run timed. */
    bool trial() const noexcept { return trial_; }
    const seqtune_decision *get() const noexcept { return &value_; }

  private:
    friend class Tuner;
    friend class Autotuner;

    /* The struct has kilobytes that a flat kernel never uses, so it is not zeroed. */
    explicit Decision(std::shared_ptr<seqtune_model> model) : model_(std::move(model)) {
        value_.size = sizeof value_;
    }
    size_t find(std::string_view name, bool in_tree) const {
        if (in_tree != (steps() > 0))
            refuse(name, in_tree ? "is of a flat kernel: ask for it with []"
                                 : "is of a tree kernel: ask for it with block()");
        size_t at = 0;
        for (; const char *known = name_at(at); at++)
            if (name == known) return at;
        std::string names;
        while (at--) names = (at ? ", " : "") + (name_at(at) + names);
        refuse(name, "is no tunable. There are: " + names, SEQTUNE_UNKNOWN_NAME);
    }
    const char *name_at(size_t at) const {
        return seqtune_model_name(model_.get(), SEQTUNE_TUNABLES, at);
    }
    const char *label_at(size_t at) const {
        return seqtune_model_label(model_.get(), at, value_.tunables[at]);
    }
    [[noreturn]] void refuse(std::string_view name, const std::string &cause,
                             seqtune_status status = SEQTUNE_BAD_ARGUMENT) const {
        throw Error(status, seqtune_model_kernel(model_.get()) + (": \"" + std::string(name)) +
                                "\" " + cause);
    }

    std::shared_ptr<seqtune_model> model_;
    seqtune_decision value_;
    int trial_ = 0;
};

/* A model bound to a machine. */
class Tuner {
  public:
    Decision decide(const Sizes &sizes) const {
        Decision decision(model_);
        detail::call(seqtune_tuner_decide, get(), sizes.data(), sizes.size(), &decision.value_);
        return decision;
    }
    const seqtune_tuner *get() const noexcept { return handle_.get(); }

  private:
    friend class Model;
    friend class Autotuner;

    Tuner(std::shared_ptr<seqtune_model> model, Machine machine,
          const seqtune_bind_options &options)
        : model_(std::move(model)), machine_(std::move(machine)),
          handle_(detail::create(seqtune_tuner_free, seqtune_model_bind, model_.get(),
                                 machine_.get(), &options)) {}

    std::shared_ptr<seqtune_model> model_;
    Machine machine_;
    std::shared_ptr<seqtune_tuner> handle_;
};

/* `{"tile", {16, 32}}`, `{"schedule", {"static", "dynamic"}}`, or a name and a container. */
class Tunable {
  public:
    /* One of its values: an integer of any type, or a label. */
    struct Value {
        template <class Integer, detail::Integers<Integer> = 0>
        Value(Integer value) : integer(static_cast<int64_t>(value)) {}
        Value(const char *text) : label(text) {}
        Value(std::string_view text) : label(text) {}
        Value(const std::string &text) : label(text) {}

        int64_t integer = 0;
        std::optional<std::string> label;
    };

    template <class Range = std::initializer_list<Value>>
    Tunable(std::string name, const Range &values) : name_(std::move(name)) {
        for (const auto &each : values) {
            const Value value(each);
            value.label ? labels_.push_back(*value.label) : integers_.push_back(value.integer);
        }
    }

  private:
    friend class Model;
    std::string name_;
    std::vector<int64_t> integers_;
    std::vector<std::string> labels_;
};

class Model {
  public:
    /* A flat kernel with no training. `constraints` are expressions, as in a kernel file. */
    static Model declare(const std::string &name, const std::vector<std::string> &sizes,
                         const std::vector<Tunable> &tunables,
                         const std::vector<std::string> &constraints = {},
                         const seqtune_tiling *tiling = nullptr) {
        std::vector<std::vector<const char *>> labels;
        std::vector<seqtune_tunable> listed;
        labels.reserve(tunables.size());
        for (const Tunable &each : tunables) {
            labels.push_back(detail::c_texts(each.labels_));
            listed.push_back({detail::c_text(each.name_),
                              each.integers_.empty() ? nullptr : each.integers_.data(),
                              each.labels_.empty() ? nullptr : labels.back().data(),
                              each.integers_.size() + each.labels_.size()});
        }
        auto size_names = detail::c_texts(sizes), expressions = detail::c_texts(constraints);
        seqtune_declaration kernel = SEQTUNE_DECLARATION_INIT;
        kernel.name = detail::c_text(name);
        kernel.sizes = size_names.data(), kernel.size_count = sizes.size();
        kernel.tunables = listed.data(), kernel.tunable_count = listed.size();
        kernel.constraints = expressions.data(), kernel.constraint_count = constraints.size();
        kernel.tiling = tiling;
        return Model(detail::create(seqtune_model_free, seqtune_model_declare, &kernel));
    }
    static Model load(const std::string &path) {
        return Model(
            detail::create(seqtune_model_free, seqtune_model_load, detail::c_text(path), nullptr));
    }
    static Model builtin(const std::string &name) {
        return Model(detail::create(seqtune_model_free, seqtune_model_load_builtin,
                                    detail::c_text(name), nullptr));
    }
    /* Takes over one that a C call made. */
    explicit Model(seqtune_model *model) : handle_(model, seqtune_model_free) {}

    /* `variant` is such as `{{"dtype", "float64"}}`, and replaces that of `options`. */
    Tuner bind(const Machine &machine, const std::map<std::string, std::string> &variant = {},
               seqtune_bind_options options = no_options()) const {
        std::vector<const char *> names, values;
        for (const auto &each : variant) {
            names.push_back(detail::c_text(each.first));
            values.push_back(detail::c_text(each.second));
        }
        if (!variant.empty()) {
            options.variant_names = names.data(), options.variant_values = values.data();
            options.variant_count = variant.size();
        }
        return Tuner(handle_, machine, options);
    }
    const seqtune_model *get() const noexcept { return handle_.get(); }

  private:
    static seqtune_bind_options no_options() { return SEQTUNE_BIND_OPTIONS_INIT; }
    explicit Model(std::shared_ptr<seqtune_model> handle) : handle_(std::move(handle)) {}
    std::shared_ptr<seqtune_model> handle_;
};

/* A folder, or a list of them: all are read, and the last is written. "~" is HOME. With no
 * argument, those of SEQTUNE_STORE. */
class Store {
  public:
    Store() = default;
    template <class Path,
              std::enable_if_t<std::is_constructible_v<std::string, const Path &>, int> = 0>
    Store(const Path &folder) : folders_(std::in_place, 1, std::string(folder)) {}
    Store(std::initializer_list<std::string> folders) : folders_(folders) {}
    Store(std::vector<std::string> folders) : folders_(std::move(folders)) {}
    /* Whatever SEQTUNE_STORE says. */
    static Store none() { return std::vector<std::string>(); }

  private:
    friend class Autotuner;
    std::optional<std::vector<std::string>> folders_;
};

struct AutotunerOptions {
    std::optional<size_t> trials = {};  /* the most that a case tries; else SEQTUNE_TRIALS, or 8 */
    std::string version = {};           /* of the tuned code: change it when that changes */
    std::optional<double> recheck = {}; /* the share of a settled case's time; else 0.02 */
};

/* Learns the best decisions from the program's own runs. */
class Autotuner {
  public:
    explicit Autotuner(const Tuner &tuner, const Store &store = {},
                       const AutotunerOptions &options = {})
        : model_(tuner.model_) {
        size_t trials = options.trials.value_or(0);
        if (!options.trials) detail::call(seqtune_default_trials, &trials);
        seqtune_autotuner_options all = SEQTUNE_AUTOTUNER_OPTIONS_INIT;
        all.version = detail::c_text(options.version);
        all.recheck = options.recheck.value_or(all.recheck);
        all.machine_name = tuner.machine_.name();
        std::vector<const char *> folders;
        if (store.folders_) {
            folders = detail::c_texts(*store.folders_);
            all.folders = folders.data(), all.folder_count = store.folders_->size();
        }
        handle_ = detail::create(seqtune_autotuner_free, seqtune_autotuner_create, tuner.get(),
                                 trials, &all);
    }

    /* Calls `work(decision)` once, and gives what that gives. A trial is timed until `work`
     * returns, so it must wait for whatever it starts. One that throws is a passing failure. */
    template <class Work> decltype(auto) run(const Sizes &sizes, Work &&work) const {
        const Decision decision = choose_to_run(sizes);
        const Stopwatch stopwatch(get(), sizes, decision);
        return std::forward<Work>(work)(decision);
    }

    /* For a program with a clock of its own: if the decision is a `trial()`, record it. */
    Decision choose(const Sizes &sizes) const {
        Decision decision(model_);
        detail::call(seqtune_autotuner_choose, get(), sizes.data(), sizes.size(), &decision.value_,
                     &decision.trial_);
        return decision;
    }
    void record(const Sizes &sizes, const Decision &decision, double seconds) const {
        detail::call(seqtune_autotuner_record, get(), sizes.data(), sizes.size(), decision.get(),
                     seconds);
    }
    /* It cannot run at these sizes, and never will. */
    void record_failure(const Sizes &sizes, const Decision &decision) const {
        detail::call(seqtune_autotuner_record_failure, get(), sizes.data(), sizes.size(),
                     decision.get());
    }
    /* The best guess, never a trial. */
    Decision best(const Sizes &sizes) const {
        Decision decision(model_);
        detail::call(seqtune_autotuner_best, get(), sizes.data(), sizes.size(), &decision.value_);
        return decision;
    }

    /* Forgets the case of these sizes, or every case; in the store too. */
    void reset(const Sizes &sizes) const {
        detail::call(seqtune_autotuner_reset, get(), sizes.data(), sizes.size());
    }
    void reset() const { detail::call(seqtune_autotuner_reset_all, get()); }

    /* The first trouble with the store's files, for the program's log; or nullptr. */
    const char *store_problem() const noexcept { return seqtune_autotuner_store_problem(get()); }
    seqtune_autotuner *get() const noexcept { return handle_.get(); }

  private:
    /* When every configuration has thrown, the library says so once and forgets. That must not
     * fail this call, whose input may be good. */
    Decision choose_to_run(const Sizes &sizes) const {
        try {
            return choose(sizes);
        } catch (const Error &error) {
            if (error.status() != SEQTUNE_NOTHING_FITS) throw;
            return choose(sizes);
        }
    }

    /* Records a trial as it goes out of scope. A timing that there is no room for is dropped. */
    class Stopwatch {
      public:
        using Clock = std::chrono::steady_clock;

        Stopwatch(seqtune_autotuner *autotuner, const Sizes &sizes, const Decision &decision)
            : autotuner_(autotuner), sizes_(sizes), decision_(decision) {
            if (!decision.trial()) return;
            exceptions_ = std::uncaught_exceptions();
            earlier_trials_ = trial_time;
            start_ = Clock::now();
        }
        Stopwatch(const Stopwatch &) = delete;
        ~Stopwatch() {
            if (!decision_.trial()) return;
            auto time = (std::max)(Clock::now() - start_, Clock::duration(1));
            auto inner_trials = trial_time - earlier_trials_;
            trial_time = earlier_trials_ + time;
            if (std::uncaught_exceptions() > exceptions_)
                seqtune_autotuner_record_passing_failure(autotuner_, sizes_.data(), sizes_.size(),
                                                         decision_.get(), nullptr);
            else if (inner_trials < time / INNER_TRIAL_PARTS + Clock::duration(1))
                seqtune_autotuner_record(autotuner_, sizes_.data(), sizes_.size(), decision_.get(),
                                         std::chrono::duration<double>(time).count(), nullptr);
        }

      private:
        /* A time says little while more than one part in so many went to trials of the code that
         * it calls. Their re-checks take a fiftieth. */
        static constexpr int INNER_TRIAL_PARTS = 10;
        static inline thread_local Clock::duration trial_time{};

        seqtune_autotuner *autotuner_;
        const Sizes &sizes_;
        const Decision &decision_;
        int exceptions_ = 0;
        Clock::duration earlier_trials_{};
        Clock::time_point start_;
    };

    std::shared_ptr<seqtune_model> model_;
    std::shared_ptr<seqtune_autotuner> handle_;
};

} // namespace seqtune

#endif
