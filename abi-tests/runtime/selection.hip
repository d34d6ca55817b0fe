// The variables that choose GPUs, and the calls that do.
#include "common.h"

namespace selection {

// Prints, for each device, the last digit of its id, which is its node, and its architecture.
CHILD(list) {
    if (const char* late = std::getenv("TEST_LATE_LIST")) {
        setenv("HIP_VISIBLE_DEVICES", late, 1);
    }
    int count = -1;
    const hipError_t code = hipGetDeviceCount(&count);
    CHECK_CODE(code, count ? hipSuccess : hipErrorNoDevice);
    for (int device = 0; device < count; ++device) {
        hipUUID id;
        hipDeviceProp_t properties;
        HIP(hipDeviceGetUuid(&id, device));
        HIP(hipGetDeviceProperties(&properties, device));
        const bool wants_names = setting_or("TEST_NAMES", 0);
        std::printf("%c%s", id.bytes[15], wants_names ? format("=%s ", std::strtok(properties.gcnArchName, ":")).c_str() : "");
    }
    std::puts("");
}

inline Child listed(std::vector<std::string> settings, const char* gpus = "gfx90a,gfx90a,gfx90a") {
    settings.insert(settings.end(), {format("ROSEHIP_GPU=%s", gpus), "ROSEHIP_NO_EXEC=1", "ROSEHIP_LOG=warn"});
    Child child = run_child("selection.list", settings);
    CHECK_EXIT(child, 0);
    child.output.erase(std::min(child.output.find('\n'), child.output.size()));
    return child;
}

inline void check_lists(const char* variable, std::initializer_list<std::pair<const char*, const char*>> cases) {
    for (const auto& [list, nodes] : cases) {
        const std::string setting = format("%s=%s", variable, list);
        CHECK_EQ(setting + " gives " + listed({setting}).output, setting + " gives " + nodes);
    }
}

CASE(indices, sample) {
    for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
        check_lists(variable, {{"2,0", "31"}, {"1,7,0", "2"}, {"0,-1,1", "1"}, {"-1", ""}, {"3", ""}});
    }
}

CASE(as_people_write_them) {
    for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
        check_lists(variable, {{" 1 , 2 ", "23"}, {"1,", "2"}, {"", ""}, {"none", ""}, {"GPU-50f7000000000003,0", "31"},
                               {"GPU-50F7000000000002", "2"}, {"GPU-50f7", ""}});
    }
    check_lists("HIP_VISIBLE_DEVICES", {{"1,1,0", "21"}, {"\"2,1\"", "32"}});
}

// The ids of the software GPUs differ only in their last digit, so a prefix is unique only among one.
CASE(unique_prefix_of_an_id) {
    for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
        CHECK_EQ(listed({format("%s=GPU-50f7", variable)}, "gfx90a").output, "1");
        CHECK_EQ(listed({format("%s=GPU-60f7", variable)}, "gfx90a").output, "");
    }
    CHECK_EQ(listed({"ROCR_VISIBLE_DEVICES=2", "HIP_VISIBLE_DEVICES=GPU-50f7"}).output, "3");
}

CASE(lists_stack, sample) {
    CHECK_EQ(listed({"ROCR_VISIBLE_DEVICES=2,1", "HIP_VISIBLE_DEVICES=1"}).output, "2");
    CHECK_EQ(listed({"ROCR_VISIBLE_DEVICES=1", "HIP_VISIBLE_DEVICES=1"}).output, "");
    CHECK_EQ(listed({"CUDA_VISIBLE_DEVICES=0", "HIP_VISIBLE_DEVICES=2"}).output, "3");
}

CASE(list_is_read_at_the_first_call) { CHECK_EQ(listed({"HIP_VISIBLE_DEVICES=0", "TEST_LATE_LIST=2,1"}).output, "32"); }

CASE(log_says_why_nothing_is_visible) {
    const std::string both = listed({"ROCR_VISIBLE_DEVICES=1", "CUDA_VISIBLE_DEVICES=1"}).errors;
    CHECK_CONTAINS(both, "CUDA_VISIBLE_DEVICES=\"1\" hides all of ROCr's 1 GPUs");
    CHECK_CONTAINS(both, "ROCR_VISIBLE_DEVICES=\"1\"");
    CHECK_CONTAINS(listed({"ROCR_VISIBLE_DEVICES=9"}).errors, "ROCR_VISIBLE_DEVICES=\"9\"");
}

inline Child overridden(const std::string& setting, const char* gpus = "gfx1031,gfx1032") {
    return listed({"HSA_OVERRIDE_GFX_VERSION" + setting, "TEST_NAMES=1"}, gpus);
}

CASE(override_applies_to_every_gpu, sample) { CHECK_EQ(overridden("=10.3.0").output, "1=gfx1030 2=gfx1030 "); }

CASE(override_for_one_node, abi, since_6_4) { CHECK_EQ(overridden("_2=10.3.0").output, "1=gfx1031 2=gfx1030 "); }

CASE(override_as_people_write_it) {
    for (const char* value : {"=gfx1030", "= 10.3.0 ", "=\"10.3.0\"", "=10.3"}) {
        CHECK_EQ(overridden(value).output, "1=gfx1030 2=gfx1030 ");
    }
    const Child empty = overridden("="), wrong = overridden("=navi21");
    CHECK_EQ(empty.output, "1=gfx1031 2=gfx1032 ");
    CHECK_EQ(occurrences(empty.errors, "OVERRIDE"), 0);
    CHECK_EQ(wrong.output, empty.output);
    CHECK_CONTAINS(wrong.errors, "HSA_OVERRIDE_GFX_VERSION=\"navi21\" is ignored");
}

CASE(override_to_another_generation_is_refused, abi) {
    const Child one = overridden("=10.3.0", "gfx906,gfx1031"), all = overridden("=9.0.6");
    CHECK_EQ(one.output, "2=gfx1030 ");
    CHECK_CONTAINS(one.errors, "the gfx9 GPU of node 1 pass for gfx1030");
    CHECK_EQ(all.output, "");
    CHECK_CONTAINS(all.errors, "hipErrorNoDevice: HSA_OVERRIDE_GFX_VERSION");
}

CASE(device_is_chosen_by_its_properties, abi) {
    in_child_with({"ROSEHIP_GPU=gfx906,gfx1030,gfx1030", "ROSEHIP_NO_EXEC=1"}, [] {
        const auto chosen = [](int major, size_t bytes) {
            hipDeviceProp_t wanted{};
            wanted.major = major;
            wanted.totalGlobalMem = bytes;
            int device = -1;
            HIP(hipChooseDevice(&device, &wanted));
            return device;
        };
        CHECK_EQ(chosen(0, 0), 0);
        CHECK_EQ(chosen(9, MiB), 0);
        CHECK_EQ(chosen(10, MiB), 1);
        CHECK_EQ(chosen(10, SIZE_MAX), 0);
        int device;
        const hipDeviceProp_t anything{};
        CHECK_CODE(hipChooseDevice(&device, nullptr), hipErrorInvalidValue);
        CHECK_CODE(hipChooseDevice(nullptr, &anything), hipErrorInvalidValue);
    });
}

#if HIP_VERSION_MAJOR >= 6
CASE(valid_devices_give_the_default, abi, since_6_4) {
    on_two_gpus({}, [] {
        int order[] = {1, 0, 1}, bad[] = {1, 2};
        CHECK_CODE(hipSetValidDevices(bad, 2), hipErrorInvalidDevice);
        CHECK_CODE(hipSetValidDevices(order, 3), hipErrorInvalidValue);
        CHECK_CODE(hipSetValidDevices(order, -1), hipErrorInvalidValue);
        CHECK_CODE(hipSetValidDevices(nullptr, 1), hipErrorInvalidValue);
        CHECK_EQ(current_device(), 0);
        HIP(hipSetValidDevices(order, 2));
        CHECK_EQ(current_device(), 1);
        HIP(hipSetDevice(0));
        HIP(hipSetValidDevices(order, 2));
        CHECK_EQ(current_device(), 0);
    });
}
#endif

} // namespace selection
