#include "child.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace harness {
namespace {

std::filesystem::path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
    std::vector<std::string> all;
    for (char** entry = environ; *entry; ++entry) {
        all.push_back(*entry);
    }
    all.insert(all.end(), settings.begin(), settings.end());
    std::map<std::string, std::string> latest;
    for (const std::string& setting : all) {
        latest[setting.substr(0, setting.find('='))] = setting;
    }
    std::vector<std::string> environment;
    for (const auto& [name, setting] : latest) {
        if (setting != name) {
            environment.push_back(setting);
        }
    }
    return environment;
}

bool needs_software_gpu(const std::vector<std::string>& settings) {
    const auto has = [&](const char* pattern) {
        return std::any_of(settings.begin(), settings.end(), [&](const std::string& setting) {
            return fnmatch(pattern, setting.c_str(), FNM_EXTMATCH) == 0;
        });
    };
    // The limit makes a real GPU as small as the software one.
    return has("ROSEHIP_GPU=gfx*") || has("ROSEHIP_@(NO_EXEC|STRICT|SMALL_BAR|NO_ATOMICS|APU)=1") ||
           (has("ROSEHIP_VRAM=*") && !has("ROSEHIP_MEMORY_LIMIT=*"));
}

} // namespace

Child run_child(const std::string& name, const std::vector<std::string>& settings) {
    if (!on_software_gpu() && needs_software_gpu(settings)) {
        skip("it needs the software GPU");
    }
    const TemporaryFolder folder;
    const std::string program = this_program();
    const std::string output = folder.write("output", ""), errors = folder.write("errors", "");
    const std::vector<std::string> environment = environment_with(settings);
    std::vector<const char*> entries;
    for (const std::string& entry : environment) {
        entries.push_back(entry.c_str());
    }
    entries.push_back(nullptr);

    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        const rlimit no_core_file = {0, 0};
        setrlimit(RLIMIT_CORE, &no_core_file);
        prctl(PR_SET_PDEATHSIG, SIGKILL); // a test that runs out of time leaves nothing behind
        dup2(open(output.c_str(), O_WRONLY), STDOUT_FILENO);
        dup2(open(errors.c_str(), O_WRONLY), STDERR_FILENO);
        execle(program.c_str(), program.c_str(), name.c_str(), nullptr, entries.data());
        _exit(127);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(output), read_file(errors)};
}

bool is_child() { return setting_or("TEST_IS_CHILD", 0); }

Child run_afresh(std::vector<std::string> settings) {
    settings.push_back("TEST_IS_CHILD=1");
    const Child child = run_child(current_case(), settings);
    if (child.status == kSkipped) {
        skip(child.errors.c_str());
    }
    return child;
}

static Child run_afresh_expecting(int status, const std::vector<std::string>& settings) {
    const Child child = run_afresh(settings);
    std::string context = current_case() + " with";
    for (const std::string& setting : settings) {
        context += " " + setting;
    }
    CHECK_EXIT((Child{child.status, context + "\n" + child.output, child.errors}), status);
    return child;
}

void in_child_with(const std::vector<std::string>& settings, const std::function<void()>& body, int status) {
    if (is_child()) {
        return body();
    }
    run_afresh_expecting(status, settings);
}

std::string errors_of(const std::vector<std::string>& settings, const std::function<void()>& body) {
    if (is_child()) {
        body();
        std::exit(has_failed());
    }
    return run_afresh_expecting(0, settings).errors;
}

void check_matches(const std::string& text, const char* pattern, const char* name, const char* file, int line) {
    if (fnmatch(pattern, text.c_str(), FNM_EXTMATCH) != 0) {
        fail(file, line, std::string(name) + " is " + show(text) + ", which does not match " + show(pattern));
    }
}

void check_exit(const Child& child, int status, const char* file, int line) {
    if (child.status != status) {
        fail(file, line,
             format("the child ended with %d, expected %d. It wrote:\n", child.status, status) +
                 child.output + child.errors);
    }
}

void check_contains(const std::string& text, const std::string& part, const char* name,
                    const char* file, int line) {
    if (text.find(part) == std::string::npos) {
        fail(file, line, std::string(name) + " lacks " + show(part) + ". It is:\n" + text);
    }
}

std::string read_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        stop(__FILE__, __LINE__, "cannot read " + path);
    }
    std::ostringstream contents;
    contents << file.rdbuf();
    return contents.str();
}

std::string built_file(const std::string& name) { return this_program().replace_filename(name); }

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "abi-test-XXXXXX") {
    REQUIRE(mkdtemp(path_.data()));
}

TemporaryFolder::~TemporaryFolder() { std::filesystem::remove_all(path_); }

std::string TemporaryFolder::write(const std::string& name, const std::string& contents) const {
    const std::string path = path_ + "/" + name;
    REQUIRE(std::ofstream(path, std::ios::binary) << contents);
    return path;
}

} // namespace harness
