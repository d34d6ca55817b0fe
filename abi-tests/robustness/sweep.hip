// A tour of every area, once for each point at which the software GPU can fail. docs/robustness.md
// describes the outcomes.
#include "census.h"
#include "injection.h"
#include "last_words.h"
#include "steps.h"

namespace sweep {

constexpr const char* kLedger = "libhsa-ledger.so";

// What the tour has seen. It prints this as its first line.
const char* outcome = "no error";

[[noreturn]] void end_with(const char* last_outcome) {
    std::puts(last_outcome);
    std::exit(has_failed());
}

// Begins the shortage at the call with the number TEST_FIRST_CALL, and logs the numbers from there on.
void count_call() {
    static const long first = setting_or("TEST_FIRST_CALL", 0);
    static long number = 0;
    if (++number >= first) {
        std::fprintf(stderr, "call %ld\n", number);
    }
    if (number == first) {
        injection::begin();
    }
}

// Ends the tour if the GPUs are out of use, which all calls then have to say alike.
void end_if_error_lasts() {
    if (const hipError_t lasting = hipInit(0); lasting != hipSuccess) {
        void* memory;
        CHECK_CODE(hipDeviceSynchronize(), lasting);
        CHECK_CODE(hipMalloc(&memory, 1), lasting);
        end_with(format("lasting %s", hipGetErrorName(lasting)).c_str());
    }
}

// The shortage ends with its first error, so the call has to work next time.
bool recover_from_shortage(hipError_t code) {
    static int errors = 0;
    injection::end();
    end_if_error_lasts();
    outcome = "error then success";
    // AMD's library has one code for all that cannot be pinned.
    const bool is_pinning = std::strstr(calls::current, "hipHostRegister");
    return ++errors == 1 && (code == hipErrorOutOfMemory || (is_pinning && code != hipErrorUnknown));
}

// After a loss, the driver may refuse a request before ROCr has heard of it.
[[noreturn]] bool await_lasting_error(hipError_t) {
    for (;; std::this_thread::yield()) {
        end_if_error_lasts();
    }
}

bool starts_with(const std::string& text, const char* start) { return text.rfind(start, 0) == 0; }

bool strikes_packet(const std::string& injection) {
    return starts_with(injection, "fault") || starts_with(injection, "hang") || starts_with(injection, "loss");
}

// What the runtime and the driver still hold, on one line.
std::string leftovers() {
    census::empty_caches();
    census::Counts counts = census::of_driver();
    // How many signals are kept for reuse depends on timing.
    counts.erase("events");
    void* ledger = dlopen(built_file(kLedger).c_str(), RTLD_NOW | RTLD_NOLOAD);
    REQUIRE(ledger);
    counts.merge(census::listed_by(ledger, "list_holdings"));
    counts["descriptors"] = census::entries_of("/proc/self/fd");
    for (int device : {0, 1}) {
        size_t free, total;
        HIP(hipSetDevice(device));
        HIP(hipMemGetInfo(&free, &total));
        counts["bytes"] += total - free;
    }
    std::string line;
    for (const auto& [name, count] : counts) {
        line += format("%s %lu ", name.c_str(), count);
    }
    return line;
}

struct Tour {
    // As for ROSEHIP_INJECT, or KIND@N for a shortage that begins just before the Nth HIP call.
    std::string injection;
    Child child;
    std::string outcome;
    census::Counts leftovers;

    explicit Tour(const std::string& injection) : injection(injection), child(run_child("sweep.tour", settings())) {
        std::istringstream output(child.output);
        std::getline(output, outcome);
        std::string name;
        for (uint64_t count; output >> name >> count;) {
            leftovers[name] = count;
        }
        if (child.status != 0) {
            outcome = "failed check";
        }
    }

    // With one queue for each priority, the requests to the driver hardly depend on timing.
    std::vector<std::string> settings() const {
        REQUIRE(on_software_gpu());
        const std::string gpu = std::getenv("ROSEHIP_GPU");
        const size_t at = injection.find('@');
        const std::string plan = begins_between_calls() ? injection.substr(0, at) + ":" + injection::kLater + "+" : injection;
        return {"ROSEHIP_INJECT=" + plan, "TEST_FIRST_CALL=" + (begins_between_calls() ? injection.substr(at + 1) : "0"),
                "ROSEHIP_GPU=" + gpu + "," + gpu, "ROSEHIP_ON_FAULT=error", "ROSEHIP_LOG=warn",
                "GPU_MAX_HW_QUEUES=1", "ROSEHIP_MEMORY_LIMIT=1G", "HSA_TOOLS_LIB=" + show(built_file(kLedger)),
                "HSA_TOOLS_ROCPROFILER_V1_TOOLS=1"};
    }

    bool begins_between_calls() const { return injection.find('@') != injection.npos; }

    // The number of the call during which such a shortage first refused a request.
    int first_call_struck() const {
        const std::string& log = child.errors;
        return std::stoi(log.substr(log.rfind("call ", log.find("injecting")) + std::strlen("call ")));
    }

    bool has_logged(const char* text) const { return child.errors.find(text) != std::string::npos; }

    // What the driver has given out more of, though the runtime holds no more, is ROCr's.
    void compare_leftovers(const Tour& clean) {
        bool rocr_keeps_more = false;
        for (const auto& [name, count] : leftovers) {
            const bool is_more = count > clean.leftovers.at(name);
            if (is_more && (starts_with(name, "hsa-") || name == "bytes" || name == "descriptors")) {
                outcome = "leak of " + name;
                return;
            }
            rocr_keeps_more |= is_more;
        }
        outcome += rocr_keeps_more ? " (ROCr keeps more)" : "";
    }

    bool is_acceptable() const {
        // The runtime asks for memory before ROCr does.
        if (outcome == "abort in ROCr" || outcome == "crash in ROCr") {
            return has_logged("injecting") && !begins_between_calls();
        }
        if (strikes_packet(injection)) {
            const char* code = starts_with(injection, "fault") ? "hipErrorIllegalAddress" : "hipErrorLaunchFailure";
            return outcome == (has_logged("injecting") ? format("lasting %s", code) : "no error");
        }
        if (starts_with(outcome, "lasting")) {
            return has_logged("not enough scratch memory") ||
                   ((injection.back() == '+' || begins_between_calls()) &&
                    (has_logged("held back failed") || has_logged("no signal")));
        }
        return starts_with(outcome, "no error") || starts_with(outcome, "error then success") || outcome == "no start";
    }
};

// A tour with no failure, whose leftovers are the most of a few.
Tour clean_tour() {
    Tour most("");
    CHECK_EQ(most.outcome, "no error");
    for (int others = 0; others < 3; ++others) {
        const Tour other("");
        CHECK_EQ(other.outcome, "no error");
        for (const auto& [name, count] : other.leftovers) {
            most.leftovers[name] = std::max(most.leftovers[name], count);
        }
    }
    return most;
}

Tour checked_tour(const std::string& injection, const Tour& clean) {
    Tour tour(injection);
    tour.compare_leftovers(clean);
    const std::string report = injection + ": " + tour.outcome + "\n" + tour.child.output + tour.child.errors;
    if (!tour.is_acceptable()) {
        fail(__FILE__, __LINE__, report);
    } else if (setting_or("TEST_VERBOSE", 0)) {
        std::fputs(report.c_str(), stderr);
    }
    return tour;
}

// Injects `kind` at every `stride`th point, until a tour ends before its failure.
census::Counts sweep(const std::string& kind, const Tour& clean, int stride) {
    const std::string name = kind.substr(0, kind.find_first_of("+@"));
    const char* pattern = kind.back() == '@' ? "@%d" : kind.back() == '+' ? ":%d+" : ":%d";
    census::Counts outcomes;
    for (int number = stride;; number += stride) {
        const Tour tour = checked_tour(name + format(pattern, number), clean);
        if (!tour.has_logged("injecting")) {
            return outcomes;
        }
        ++outcomes[tour.outcome];
        // The calls up to that one ask nothing of the driver, and would give the same run.
        number = tour.begins_between_calls() ? tour.first_call_struck() : number;
    }
}

// ROCr 5 does not listen for the driver's news of a reset.
const std::string kKinds = "allocation allocation+ allocation@ mapping mapping+ mapping@ queue queue+ event event+ fault" +
                           std::string(kAbi > 5 ? " hang loss" : "");

__global__ void announce_and_stay(unsigned* flag) {
    for (__atomic_store_n(flag, 1, __ATOMIC_RELEASE); __atomic_load_n(flag, __ATOMIC_ACQUIRE);) {
        __builtin_amdgcn_s_sleep(8);
    }
}

} // namespace sweep

CHILD(tour) {
    const std::string injection = std::getenv("ROSEHIP_INJECT");
    const int patience = setting_or("TEST_PATIENCE", 10);
    last_words::prepare();
    alarm(patience);
    if (hipInit(0) != hipSuccess) {
        sweep::end_with("no start");
    }
    calls::recover = sweep::strikes_packet(injection) ? sweep::await_lasting_error : sweep::recover_from_shortage;
    calls::before_call = setting_or("TEST_FIRST_CALL", 0) ? sweep::count_call : nullptr;
    steps::take_each([=] { alarm(patience); });
    injection::end();
    for (int device : {0, 1}) {
        CALL(hipSetDevice(device));
        CALL(hipDeviceSynchronize());
    }
    std::printf("%s\n%s\n", sweep::outcome, sweep::leftovers().c_str());
}

CASE(some_points, software, faults) {
    // A busy machine must not pass for a hang.
    setenv("TEST_PATIENCE", "40", 0);
    const sweep::Tour clean = sweep::clean_tour();
    int recoveries = 0;
    for (const char* injection : {"allocation:27", "allocation:27+", "allocation:45+", "mapping:28", "mapping:44+", "queue:3",
                                  "event:8", "event:8+", "allocation@1", "mapping@6", "fault:1", "fault:30", kAbi > 5 ? "hang:25" : "fault:25"}) {
        const sweep::Tour tour = sweep::checked_tour(injection, clean);
        CHECK(tour.has_logged("injecting"));
        recoveries += sweep::starts_with(tour.outcome, "error then success");
    }
    CHECK(recoveries > 0);
}

// Prints how many packets come before the load, whose first is ROCr's own.
CHILD(load_beside_a_kernel) {
    alarm(30);
    const std::string image = read_file(built_file("module.elf"));
    const Pinned<unsigned>& flag = *new Pinned<unsigned>;
    sweep::announce_and_stay<<<1, 1>>>(flag);
    wait_until([&] { return flag.load(); });
    std::printf("%lu\n", census::listed_by(RTLD_DEFAULT, "rosehip_softgpu_list_counts").at("packets"));
    hipModule_t module;
    CHECK_CODE(hipModuleLoadData(&module, image.data()), std::getenv("ROSEHIP_INJECT") ? hipErrorIllegalAddress : hipSuccess);
}

// ROCr waits for its packet for good.
CASE(fault_while_code_is_loaded, software, faults) {
    const Child clean = run_child("sweep.load_beside_a_kernel");
    CHECK_EXIT(clean, 0);
    const std::string injection = format("ROSEHIP_INJECT=fault:%d", std::stoi(clean.output) + 1);
    CHECK_EXIT(run_child("sweep.load_beside_a_kernel", {injection, "ROSEHIP_ON_FAULT=error"}), 0);
}

// For `make sweep`.
CHILD(every_point) {
    const sweep::Tour clean = sweep::clean_tour();
    const char* chosen = std::getenv("TEST_KINDS");
    const int stride = setting_or("TEST_STRIDE", 1);
    std::istringstream kinds(chosen && *chosen ? std::string(chosen) : sweep::kKinds);
    for (std::string kind; kinds >> kind;) {
        const census::Counts outcomes = sweep::sweep(kind, clean, stride);
        CHECK(!outcomes.empty());
        std::printf("%-12s %s\n", kind.c_str(), census::show(outcomes).c_str());
        std::fflush(stdout);
    }
}
