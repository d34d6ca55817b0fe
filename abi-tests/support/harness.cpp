#include "harness.h"

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>

namespace harness {
namespace {

constexpr int kMostReports = 60;
// As from a shell, so that expect-stock-failure.sh does not take it for the test's failure.
constexpr int kNotFound = 127;
std::atomic<int> failures;
const std::string* running;

std::map<std::string, void (*)()>& cases() {
    static std::map<std::string, void (*)()> all;
    return all;
}

// Runs the case of that name, or all of a file's cases if the name ends with a dot.
bool run(const std::string& wanted) {
    bool found = false;
    for (const auto& [name, body] : cases()) {
        if (name == wanted || name.substr(0, name.find('.') + 1) == wanted) {
            found = true;
            const int before = failures;
            running = &name;
            body();
            std::printf("%s: %s\n", name.c_str(), failures == before ? "passed" : "FAILED");
            std::fflush(stdout);
        }
    }
    return found;
}

} // namespace

Registration::Registration(const char* file, const char* name, void (*body)()) {
    cases().emplace(std::filesystem::path(file).stem().string() + "." + name, body);
}

void fail(const char* file, int line, const std::string& message) {
    if (failures++ < kMostReports) {
        std::fprintf(stderr, "%s:%d: %s\n", basename(file), line, message.c_str());
    }
}

void stop(const char* file, int line, const std::string& message) {
    fail(file, line, message);
    std::fflush(nullptr);
    std::_Exit(1);
}

bool has_failed() { return failures != 0; }

void skip(const char* reason) {
    std::fprintf(stderr, "skipped: %s\n", reason);
    std::_Exit(has_failed() ? 1 : kSkipped);
}

const std::string& current_case() { return *running; }

int setting_or(const char* name, int otherwise) {
    const char* text = std::getenv(name);
    return text ? std::stoi(text) : otherwise;
}

bool on_stock() {
    const char* runtime = std::getenv("ROSEHIP_RUNTIME");
    return runtime && std::strcmp(runtime, "stock") == 0;
}

bool on_software_gpu() {
    const char* gpus = std::getenv("ROSEHIP_GPU");
    return gpus && *gpus && std::strcmp(gpus, "real") != 0;
}

std::string format(const char* pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    char* text = nullptr;
    const int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    REQUIRE(length >= 0);
    const std::string result(text, length);
    std::free(text);
    return result;
}

uint64_t Random::next() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

} // namespace harness

int main(int count, char** arguments) {
    if (count == 1) {
        for (const auto& entry : harness::cases()) {
            std::puts(entry.first.c_str());
        }
    }
    for (int i = 1; i < count; ++i) {
        if (!harness::run(arguments[i])) {
            std::fprintf(stderr, "no case is named %s; run without arguments to list them\n",
                         arguments[i]);
            return harness::kNotFound;
        }
    }
    return harness::has_failed();
}
