// Runs the same episodes on rosehip and on AMD's library, and compares them. See docs/differential.md.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <future>
#include <mutex>
#include <optional>

#include "report.h"
#include "termination.h"
#include "text.h"

namespace {

constexpr const char* kUsage = R"(usage: differential [OPTION]...
  --calls N        go on until so many calls are compared (100000)
  --seed N         the seed of all episodes (1)
  --areas LIST     only the actions of these files of areas/ and hardware/
  --actions LIST   only the actions whose names match these patterns
  --episode N      run one episode, and print its transcripts
  --gpu LIST       the software GPUs (gfx90a,gfx90a)
  --no-exec        do not run kernels, and have only the actions of hardware/
  --apu            present the GPUs as APUs
  --coverage       fail unless every export is reached, validly and not
  --jobs N         run so many episodes at once (1)
  --once           do not try a new difference again in new processes
  --patience N     take so many seconds of silence for a hang (60)
)";

struct Options {
    uint64_t calls = 100000, seed = 1, jobs = 1;
    int patience = 60;
    std::optional<uint64_t> episode;
    std::string areas = "*", actions = "*", gpus = "gfx90a,gfx90a";
    std::vector<std::string> device_flags;
    bool coverage = false, tries_again = true;
};

Options parse_options(std::vector<std::string> words) {
    Options options;
    for (size_t i = 0; i < words.size(); ++i) {
        std::string option = words[i];
        auto text = [&] { return ++i < words.size() ? words[i] : throw std::runtime_error(option + " needs a value"); };
        auto number = [&] {
            std::string digits = text();
            if (digits.empty() || digits.size() > 18 || digits.find_first_not_of("0123456789") != std::string::npos) {
                throw std::runtime_error(option + " needs a number, not '" + digits + "'");
            }
            return std::stoull(digits);
        };
        if (option == "--calls") {
            options.calls = number();
        } else if (option == "--seed") {
            options.seed = number();
        } else if (option == "--jobs") {
            options.jobs = std::min(number(), 256ull);
        } else if (option == "--patience") {
            options.patience = std::min(number(), 86400ull);
        } else if (option == "--episode") {
            options.episode = number();
        } else if (option == "--areas") {
            options.areas = text();
        } else if (option == "--actions") {
            options.actions = text();
        } else if (option == "--gpu") {
            options.gpus = text();
        } else if (option == "--no-exec" || option == "--apu") {
            options.device_flags.push_back(option);
        } else if (option == "--once") {
            options.tries_again = false;
        } else if (option == "--coverage") {
            options.coverage = true;
        } else {
            throw std::runtime_error("unknown option '" + option + "'\n" + kUsage);
        }
    }
    return options;
}

std::vector<std::string> command(const Options& options, const char* runtime) {
    std::vector<std::string> words{CHECKOUT "/build/bin/rosehip", "run", "--runtime", runtime, "--gpu", options.gpus};
    words.insert(words.end(), options.device_flags.begin(), options.device_flags.end());
    std::string patterns;
    for (const std::string& area : split(options.areas, ',')) {
        for (const std::string& action : split(options.actions, ',')) {
            patterns += area + '.' + action + ',';
        }
    }
    bool runs_kernels = !std::count(words.begin(), words.end(), "--no-exec");
    words.insert(words.end(), {"--", runs_kernels ? "./episodes" : "./episodes-no-exec", patterns});
    return words;
}

std::vector<std::string> implemented_exports() {
    std::vector<std::string> names;
    for (const std::string& line : read_lines(CHECKOUT "/exports.txt")) {
        std::vector<std::string> words = split(line, ' ');
        if (words.size() >= 3 && line[0] != '#' && words.back() != "unsupported" &&
            any_matches(split(words[2], ','), std::to_string(HIP_ABI))) {
            names.push_back(words[0]);
        }
    }
    return names;
}

struct Round {
    Transcript ours, stock;
    Comparison comparison;
};

// A process on each library.
struct Pair {
    explicit Pair(const Options& options)
        : ours(command(options, "rosehip"), options.patience), stock(command(options, "stock"), options.patience) {}

    Library ours, stock;
};

class Run {
  public:
    explicit Run(const Options& options) : options_(options) {}

    bool run() {
        Pair first(options_);
        lacking_ = first.stock.lacking(exports_);
        std::vector<std::future<void>> others;
        for (uint64_t i = 1; !options_.episode && i < options_.jobs; ++i) {
            others.push_back(std::async(std::launch::async, [&] {
                Pair pair(options_);
                work(pair);
            }));
        }
        work(first);
        for (std::future<void>& other : others) {
            other.get();
        }
        report_.print(HIP_RELEASE, known_, options_.coverage);
        printf("processes: %u of rosehip, %u of AMD's library\n", our_starts_, stock_starts_);
        if (is_terminated_) {
            throw Terminated();
        }
        if (compares_nothing()) {
            throw std::runtime_error("the episodes compare no calls; check --areas and --actions");
        }
        bool is_covered = !options_.coverage || report_.print_coverage(exports_, lacking_, known_);
        return is_covered && !report_.has_unlisted();
    }

  private:
    // The run would then go on for good.
    bool compares_nothing() const { return begun_ > 20 + options_.jobs + report_.compared(); }

    std::optional<uint64_t> next_episode() {
        std::lock_guard guard(lock_);
        if (report_.compared() >= options_.calls || compares_nothing()) {
            return std::nullopt;
        }
        return begun_++;
    }

    void work(Pair& pair) {
        pair.ours.avoid(lacking_), pair.stock.avoid(lacking_);
        std::optional<uint64_t> number = options_.episode;
        try {
            if (number) {
                show(pair, *number);
            }
            while (!options_.episode && (number = next_episode())) {
                judge(pair, *number);
            }
        } catch (const Terminated&) {
            std::lock_guard guard(lock_);
            is_terminated_ = true;
            printf("episode %s was left unfinished\n", std::to_string(*number).c_str());
        }
        std::lock_guard guard(lock_);
        our_starts_ += pair.ours.starts(), stock_starts_ += pair.stock.starts();
    }

    Round play(Pair& pair, uint64_t number) {
        EpisodeRequest request{options_.seed, number};
        Round round;
        round.ours = pair.ours.run(request);
        if (round.ours.death.empty()) {
            request = request_for_stock(request, round.ours, known_);
            std::unique_lock guard(lock_);
            for (size_t i = 0; i < round.ours.calls.size(); ++i) {
                if (report_.has_killed_stock(round.ours.calls[i])) {
                    request.withheld.push_back(i);
                }
            }
            guard.unlock();
            round.stock = pair.stock.run(request);
        }
        round.comparison = compare(round.stock, round.ours, known_);
        return round;
    }

    // AMD's library has races, and may have been damaged by an earlier episode's bad input. So a new
    // kind of difference is tried again in new processes, and dropped if only AMD's side changes.
    void judge(Pair& pair, uint64_t number) {
        Round round = play(pair, number);
        const std::vector<Difference>& found = round.comparison.unlisted;
        auto is_new = [&](const Difference& difference) { return !report_.has_seen(difference); };
        std::unique_lock guard(lock_);
        if (options_.tries_again && round.ours.death.empty() && std::any_of(found.begin(), found.end(), is_new)) {
            guard.unlock();
            pair.ours.stop(), pair.stock.stop();
            Round again = play(pair, number);
            guard.lock();
            if (again.ours.calls == round.ours.calls) {
                if (again.comparison.unlisted.empty()) {
                    report_.add_unsteady(number, found[0]);
                }
                round = again;
            } else {
                for (Difference& difference : round.comparison.unlisted) {
                    difference.detail += "\n  rosehip's transcript is another in a new process";
                }
            }
        }
        report_.add(number, round.stock, round.ours, round.comparison);
    }

    void show(Pair& pair, uint64_t number) {
        Round round = play(pair, number);
        for (size_t i = 0; i < round.ours.calls.size(); ++i) {
            const Call& ours = round.ours.calls[i];
            printf("%3zu %-28s %s\n", i, ours.action.c_str(), ours.text().c_str());
            if (i < round.stock.calls.size() && !(round.stock.calls[i] == ours)) {
                printf("    %28s %s\n", "AMD's:", round.stock.calls[i].text().c_str());
            }
        }
        if (!round.stock.death.empty()) {
            printf("AMD's library ended with a %s\n%s", round.stock.death.c_str(), round.stock.log.c_str());
        }
        report_.add(number, round.stock, round.ours, round.comparison);
    }

    Options options_;
    Known known_{CHECKOUT, HIP_RELEASE};
    std::vector<std::string> exports_ = implemented_exports();
    std::vector<std::string> lacking_;
    // The jobs share what follows.
    std::mutex lock_;
    Report report_;
    uint64_t begun_ = 0;
    bool is_terminated_ = false;
    unsigned our_starts_ = 0, stock_starts_ = 0;
};

} // namespace

int main(int count, char** arguments) {
    try {
        Options options = parse_options({arguments + 1, arguments + count});
        std::filesystem::current_path(std::filesystem::read_symlink("/proc/self/exe").parent_path());
        // An outer `rosehip run` must not decide these. Strict mode would report AMD's shortcuts.
        for (const char* name : {"LD_AUDIT", "LD_PRELOAD", "ROSEHIP_ABI", "ROSEHIP_STRICT"}) {
            unsetenv(name);
        }
        catch_termination();
        return Run(options).run() ? 0 : 1;
    } catch (NoGpu) {
        fprintf(stderr, "AMD's library finds no GPU; it or ROCr does not know this one\n");
        return 77;
    } catch (const std::exception& error) {
        fprintf(stderr, "error: %s\n", error.what());
        return 2;
    }
}
