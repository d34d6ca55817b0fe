// How a process starts, with and without a GPU.
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include "packets.h"

// Without this, the whole suite could pass on the wrong library.
CASE(runs_on_the_named_library, sample) {
    check_that_kernels_run();
    std::istringstream maps(read_file("/proc/self/maps"));
    std::string last;
    for (std::string line; std::getline(maps, line);) {
        if (line.find("/libamdhip64.so") != std::string::npos && line.substr(line.find('/')) != last) {
            last = line.substr(line.find('/'));
            const bool is_rosehip = read_file(last).find("ROSEHIP_LOG") != std::string::npos;
            CHECK_EQ(is_rosehip, !on_stock());
        }
    }
    CHECK(!last.empty());
    CHECK(on_stock() || maps.str().find("comgr") == std::string::npos);
    CHECK(!std::getenv("TEST_HSA_TOOL") || !HsaRecords::take().empty());
}

CHILD(run_a_kernel) { check_that_kernels_run(); }

CASE(quiet_by_default) {
    const Child child = run_child("process.run_a_kernel", {"ROSEHIP_LOG", "AMD_LOG_LEVEL"});
    CHECK_EXIT(child, 0);
    CHECK_EQ(child.errors, "");
}

CASE(fork_before_the_first_call) {
    const pid_t child = fork();
    check_that_kernels_run();
    if (child == 0) {
        std::exit(has_failed());
    }
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

CHILD(call_without_a_device) {
    int count = -1, value;
    void* block;
    hipStream_t stream;
    hipEvent_t event;
    hipDeviceProp_t properties;
    CHECK_CODE(hipGetDeviceCount(&count), hipErrorNoDevice);
    CHECK_EQ(count, 0);
    CHECK_CODE(hipGetLastError(), hipErrorNoDevice);
    CHECK_CODE(hipInit(0), hipErrorNoDevice);
    CHECK_CODE(hipSetDevice(0), hipErrorNoDevice);
    CHECK_CODE(hipGetDevice(&value), hipErrorNoDevice);
    CHECK_CODE(hipGetDeviceProperties(&properties, 0), hipErrorNoDevice);
    CHECK_CODE(hipMalloc(&block, 16), hipErrorNoDevice);
    CHECK_CODE(hipHostMalloc(&block, 16), hipErrorNoDevice);
    CHECK_CODE(hipStreamCreate(&stream), hipErrorNoDevice);
    CHECK_CODE(hipEventCreate(&event), hipErrorNoDevice);
    CHECK_CODE(hipDeviceSynchronize(), hipErrorNoDevice);
    do_nothing<<<1, 1>>>();
    CHECK_CODE(hipGetLastError(), hipErrorNoDevice);
    CHECK_EQ(std::string(hipGetErrorName(hipErrorNoDevice)), "hipErrorNoDevice");
}

static bool has_gpu_driver() { return access("/dev/kfd", F_OK) == 0; }

// Turns the software GPU off, and hides any real one.
static Child run_without_a_gpu() {
    return run_child("process.call_without_a_device",
                     {"ROSEHIP_LOG=warn", "ROSEHIP_GPU=real", has_gpu_driver() ? "ROCR_VISIBLE_DEVICES=-1" : "ROCR_VISIBLE_DEVICES"});
}

CASE(no_gpu, sample, abi) { CHECK_EXIT(run_without_a_gpu(), 0); }

CASE(no_gpu_logs_the_cause) {
    CHECK_CONTAINS(run_without_a_gpu().errors, has_gpu_driver() ? "ROCR_VISIBLE_DEVICES" : "/dev/kfd");
}

static void check_without_rocr(const TemporaryFolder& folder) {
    const Child child = run_child("process.call_without_a_device", {"ROSEHIP_LOG=warn", "ROSEHIP_ROCR_DIR=" + folder.path()});
    CHECK_EXIT(child, 0);
    CHECK_CONTAINS(child.errors, "libhsa-runtime64");
    CHECK_CONTAINS(child.errors, folder.path());
}

CASE(no_rocr, sample) { check_without_rocr(TemporaryFolder()); }

CASE(broken_rocr) {
    const TemporaryFolder folder;
    folder.write("libhsa-runtime64.so.1", "not a library");
    check_without_rocr(folder);
}
