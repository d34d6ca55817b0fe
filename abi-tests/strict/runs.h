// Runs of a case in strict mode, and what they must find.
#pragma once

#include "child.h"

using harness::is_child;

constexpr int kSeeds = 4;
// The exit status of a process that broke a rule.
constexpr int kFinding = 70;

// Runs the current case afresh in strict mode.
harness::Child run_strictly(int seed, std::vector<std::string> settings = {});
// Checks that `program` passes in strict mode.
void in_strict_child(const std::function<void()>& program, const std::vector<std::string>& settings = {});
void check_finding(const harness::Child& child, const std::string& rule, int seed);

// Checks that under each seed `program(false)` breaks `rule`, and `program(true)` passes in silence.
void check_twins(const char* rule, const std::function<void(bool is_correct)>& program,
                 const std::vector<std::string>& settings = {});
