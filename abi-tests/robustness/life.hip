// Calls from awkward places in the life of a process and its threads.
#include <fcntl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <csignal>

#include "census.h"
#include "steps.h"

namespace life {

// Forks, and checks that the child exits by itself with `body` done.
template <class Body> void in_fork(Body body) {
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        alarm(30);
        body();
        std::exit(has_failed());
    }
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

// A thread's own stream and caches get something to hold.
void use_thread_state() {
    static const hipEvent_t event = new_event();
    CALL(hipEventRecord(event, hipStreamPerThread));
}

// Runs `body` on thousands of threads in turn. A leak of a small object in each would be over the limit.
template <class Body> void check_that_threads_leave_nothing(Body body) {
    constexpr unsigned kThreads = 2000, kBytesForEach = 32;
    const auto count_after = [&](unsigned threads) {
        for (; threads > 0; --threads) {
            std::thread(body).join();
        }
        return census::of_process();
    };
    const census::Counts before = count_after(kThreads / 4), after = count_after(kThreads);
    CHECK_EQ(after.at("descriptors"), before.at("descriptors"));
    if (after.at("heap KiB") > before.at("heap KiB") + kThreads * kBytesForEach / KiB) {
        fail(__FILE__, __LINE__, "from " + census::show(before) + " to " + census::show(after));
    }
}

// Logs every call of a lane's to the descriptor that `replace_stderr` leaves.
void check_logging(void (*replace_stderr)()) {
    in_child_with({"ROSEHIP_LOG=debug"}, [&] {
        replace_stderr();
        Lane lane(0, 1);
        steps::launches(lane);
        steps::callback(lane);
        CHECK_CODE(hipSetDevice(-1), hipErrorInvalidDevice);
    });
}

} // namespace life

CASE(fork_amid_working_threads) {
    in_child_with({"ROSEHIP_LOG=debug"}, [] {
        HIP(hipInit(0));
        std::atomic<bool> is_over = false;
        on_threads(4, [&](unsigned number) {
            Lane lane(0, number);
            while (number > 0 && !is_over) {
                steps::launches(lane), steps::callback(lane), steps::default_pool(lane), steps::verify(lane);
            }
            for (int forks = 0; number == 0 && forks < 20; ++forks) {
                steps::interprocess_events(lane);
                life::in_fork([&] {
                    CHECK_CODE(launch(lane.stream, mix_in, lane.cell, 1), hipErrorNotInitialized);
                    CHECK_CODE(hipDeviceSynchronize(), hipErrorNotInitialized);
                    CHECK_CODE(hipFree(lane.cell), hipErrorNotInitialized);
                });
            }
            is_over = true;
        });
    });
}

// The fork comes once the driver is open, which is long before the start ends.
CASE(fork_during_the_first_call) {
    const size_t descriptors = census::entries_of("/proc/self/fd");
    std::thread starter(check_that_kernels_run);
    while (census::entries_of("/proc/self/fd") == descriptors) {
    }
    life::in_fork([] {
        CHECK_CODE(hipInit(0), hipErrorNotInitialized);
        _exit(has_failed()); // ROCr is half built, and cannot be torn down
    });
    starter.join();
}

// The loader holds its lock meanwhile, so no thread that the calls wait for may need that.
extern "C" void in_loader() { steps::take_each(); }

CASE(calls_from_a_library_that_is_opened_and_closed, sample) {
    on_two_gpus({}, [] {
        void* library = dlopen(built_file("librobustness-plugin.so").c_str(), RTLD_NOW);
        REQUIRE(library);
        CHECK_EQ(dlclose(library), 0);
    });
}

CASE(signals_interrupt_every_wait) {
    on_two_gpus({}, [] {
        static std::atomic<unsigned> interruptions;
        struct sigaction no_restart = {};
        no_restart.sa_handler = [](int) { ++interruptions; };
        REQUIRE(sigaction(SIGALRM, &no_restart, nullptr) == 0);
        const itimerval often = {{0, 200}, {0, 200}};
        REQUIRE(setitimer(ITIMER_REAL, &often, nullptr) == 0);
        steps::take_each();
        for (unsigned mode : {hipDeviceScheduleBlockingSync, hipDeviceScheduleAuto}) {
            HIP(hipSetDeviceFlags(mode));
            const Stream stream;
            Gate gate(stream);
            gate.open_soon();
            HIP(hipStreamSynchronize(stream));
            CHECK(gate.is_open());
        }
        CHECK(interruptions > 0);
    });
}

CASE(short_threads_with_calls_from_thread_locals) {
    life::check_that_threads_leave_nothing([] {
        thread_local struct Last {
            ~Last() { life::use_thread_state(); }
        } last;
        CALL(ready_or_not(hipStreamQuery(hipStreamPerThread)));
    });
}

// The key is made after any that the runtime has, so its destructor runs after theirs.
CASE(short_threads_with_calls_from_keys) {
    life::use_thread_state();
    pthread_key_t key;
    REQUIRE(pthread_key_create(&key, [](void*) { life::use_thread_state(); }) == 0);
    life::check_that_threads_leave_nothing([&] {
        pthread_setspecific(key, &key);
        CALL(ready_or_not(hipStreamQuery(hipStreamPerThread)));
    });
}

CASE(log_to_a_full_disk) {
    life::check_logging([] { REQUIRE(dup2(open("/dev/full", O_WRONLY), STDERR_FILENO) == STDERR_FILENO); });
}

CASE(log_to_a_pipe_with_no_reader) {
    life::check_logging([] {
        int ends[2];
        std::signal(SIGPIPE, SIG_DFL);
        REQUIRE(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
    });
}

// The next file that is opened gets its number, and none of the log.
CASE(log_with_stderr_closed) {
    life::check_logging([] {
        close(STDERR_FILENO);
        HIP(hipInit(0));
        const TemporaryFolder folder;
        const std::string path = folder.write("data", "");
        REQUIRE(dup2(open(path.c_str(), O_WRONLY), STDERR_FILENO) == STDERR_FILENO);
        HIP(hipInit(0));
        CHECK_EQ(read_file(path), "");
    });
}
