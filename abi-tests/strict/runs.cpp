#include "runs.h"

harness::Child run_strictly(int seed, std::vector<std::string> settings) {
    settings.insert(settings.begin(), {"ROSEHIP_GPU=gfx90a", "ROSEHIP_STRICT=1", "ROSEHIP_NO_EXEC", "ROSEHIP_SMALL_BAR",
                                       "HSA_TOOLS_LIB", "HSA_ENABLE_SDMA", "ROSEHIP_SEED=" + std::to_string(seed)});
    return harness::run_afresh(settings);
}

void in_strict_child(const std::function<void()>& program, const std::vector<std::string>& settings) {
    if (is_child()) {
        return program();
    }
    CHECK_EXIT(run_strictly(0, settings), 0);
}

void check_finding(const harness::Child& child, const std::string& rule, int seed) {
    CHECK_EXIT(child, kFinding);
    const std::string line = harness::format("rosehip software GPU: strict: %s: *([!\n]) (seed %d)\n", rule.c_str(), seed);
    CHECK_MATCHES(child.errors, line.c_str());
}

void check_twins(const char* rule, const std::function<void(bool)>& program, const std::vector<std::string>& settings) {
    if (is_child()) {
        return program(harness::setting_or("TEST_IS_CORRECT", 0));
    }
    std::vector<std::string> twin = settings;
    twin.push_back("TEST_IS_CORRECT=1");
    for (int seed = 0; seed < kSeeds; ++seed) {
        check_finding(run_strictly(seed, settings), rule, seed);
        const harness::Child correct = run_strictly(seed, twin);
        CHECK_EXIT(correct, 0);
        CHECK_EQ(correct.errors, "");
    }
}
