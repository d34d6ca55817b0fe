// The command line, and the output.
#include <regex.h>

#include <cstdio>
#include <cstdlib>

#include "internal.hpp"

namespace bench {
namespace {

Pass chosen_pass;
regex_t selection;

}  // namespace

void read_command_line(int argc, char** argv) {
    const std::map<std::string, Pass> passes = {
        {"time", Pass::kTime},   {"trace", Pass::kTrace},     {"profile", Pass::kProfile},
        {"scale", Pass::kScale}, {"execute", Pass::kExecute},
    };
    if (argc != 3 || passes.count(argv[1]) == 0) {
        fail(std::string("usage: ") + argv[0] + " time|trace|profile|scale|execute REGEX");
    }
    chosen_pass = passes.at(argv[1]);
    if (regcomp(&selection, argv[2], REG_EXTENDED | REG_NOSUB) != 0) {
        fail(std::string("not a regular expression: ") + argv[2]);
    }
}

Pass pass() { return chosen_pass; }

int round() {
    const char* number = std::getenv("BENCH_ROUND");
    return number ? std::atoi(number) : 1;
}

bool is_selected(const std::string& name) { return regexec(&selection, name.c_str(), 0, nullptr, 0) == 0; }

void report(const std::string& name, const std::string& figure, double value) {
    std::printf("%s\t%s\t%.9g\n", name.c_str(), figure.c_str(), value);
    std::fflush(stdout);
}

void fail(const std::string& message) {
    std::fprintf(stderr, "error: %s\n", message.c_str());
    std::exit(EXIT_FAILURE);
}

}  // namespace bench
