#include "report.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "text.h"

namespace {

void print_names(const char* title, const std::vector<std::string>& names) {
    if (!names.empty()) {
        printf("%s (%zu):", title, names.size());
        for (const std::string& name : names) {
            printf(" %s", name.c_str());
        }
        printf("\n");
    }
}

} // namespace

void Report::note(Findings& findings, uint64_t episode, const Difference& difference) {
    Finding first{0, episode, difference.detail};
    Finding& finding = findings.try_emplace({difference.call.name, difference.results}, first).first->second;
    ++finding.count;
    const Call& call = difference.call;
    if (!call.fault.empty()) {
        finding.faults.insert(call.fault);
        return;
    }
    std::vector<std::string> common;
    for (const std::string& tag : finding.common_tags.value_or(call.tags)) {
        if (std::count(call.tags.begin(), call.tags.end(), tag)) {
            common.push_back(tag);
        }
    }
    finding.common_tags = common;
}

std::string Report::Finding::tags() const {
    std::vector<std::string> sets(faults.begin(), faults.end());
    if (common_tags && common_tags->empty()) {
        return "-";
    } else if (common_tags) {
        sets.push_back(join(*common_tags, '+'));
    }
    return join(sets, ',');
}

size_t Report::print(const char* title, const char* release, const Findings& findings) {
    struct Line {
        std::vector<std::string> calls;
        size_t count = 0;
        const Finding* example = nullptr;
    };
    std::map<std::string, Line> lines;
    for (const auto& [kind, finding] : findings) {
        Line& line = lines[finding.tags() + ' ' + kind.second];
        line.calls.push_back(kind.first);
        line.count += finding.count;
        line.example = &finding;
    }
    size_t total = 0;
    for (const auto& [rest, line] : lines) {
        printf("%s: %s %s %s\n  %zu times, as in episode %" PRIu64 " %s\n", title, release, join(line.calls, ',').c_str(),
               rest.c_str(), line.count, line.example->episode, line.example->detail.c_str());
        total += line.count;
    }
    return total;
}

bool Report::has_killed_stock(const Call& call) const {
    for (const char* death : {"crash ", "hang "}) {
        auto found = unlisted_.find({call.name, death + call.result});
        if (found != unlisted_.end() && found->second.faults.count(call.fault)) {
            return true;
        }
    }
    return false;
}

void Report::add(uint64_t episode, const Transcript& stock, const Transcript& ours, const Comparison& comparison) {
    ++episodes_;
    deaths_in_clean_up_ += !stock.death.empty() && comparison.unlisted.empty();
    for (size_t i = 0; i < comparison.length; ++i) {
        const Call& call = ours.calls[i];
        bool is_withheld = stock.calls[i].result == "unsafe";
        bool is_invalid = !call.succeeded() || !call.fault.empty();
        if (call.name != "SETUP") {
            ++(is_withheld ? withheld_ : compared_);
            invalid_ += is_invalid && !is_withheld;
            (is_withheld ? only_withheld_ : is_invalid ? reached_invalidly_ : reached_validly_).insert(call.name);
        }
    }
    for (KnownDifference* known : comparison.listed) {
        ++known->uses;
    }
    for (const Difference& difference : comparison.unlisted) {
        note(unlisted_, episode, difference);
    }
}

void Report::add_unsteady(uint64_t episode, const Difference& difference) { note(unsteady_, episode, difference); }

void Report::print(const char* release, const Known& known, bool with_rows) const {
    std::map<std::string, size_t> rows;
    size_t listed = 0;
    for (const KnownDifference& line : known.differences()) {
        if (line.uses) {
            rows[line.row] += line.uses;
            listed += line.is_unsafe() ? 0 : line.uses;
        }
    }
    for (const auto& [row, uses] : rows) {
        if (with_rows) {
            printf("listed: %6zu  %s\n", uses, row.c_str());
        }
    }
    size_t unsteady = print("not repeated by AMD's library", release, unsteady_);
    size_t unlisted = print("UNLISTED", release, unlisted_);
    printf("HIP %s: %zu calls compared in %zu episodes, %zu of them invalid; %zu more were kept from AMD's library\n",
           release, compared_, episodes_, invalid_, withheld_);
    printf("differences: %zu unlisted, %zu listed under %zu rows of the docs, %zu not repeated by AMD's library\n",
           unlisted, listed, rows.size(), unsteady);
    if (deaths_in_clean_up_) {
        printf("AMD's library crashed or hung in %zu episodes after their comparison had ended\n", deaths_in_clean_up_);
    }
}

bool Report::print_coverage(const std::vector<std::string>& exports, const std::vector<std::string>& lacking,
                            const Known& known) const {
    std::vector<std::string> never, never_valid, never_invalid, withheld, unused;
    size_t both = 0, exempt = 0;
    for (const std::string& name : exports) {
        if (std::count(lacking.begin(), lacking.end(), name)) {
            continue;
        }
        bool valid = reached_validly_.count(name), invalid = reached_invalidly_.count(name);
        if (!invalid && only_withheld_.count(name)) {
            invalid = true;
            withheld.push_back(name);
        }
        bool lacks_valid = !valid && !known.is_exempt("valid", name);
        bool lacks_invalid = !invalid && !known.is_exempt("invalid", name);
        if (!valid && !invalid) {
            never.push_back(name);
        } else if (lacks_valid || lacks_invalid) {
            (lacks_valid ? never_valid : never_invalid).push_back(name);
        } else {
            ++(valid && invalid ? both : exempt);
        }
    }
    for (const KnownDifference& line : known.differences()) {
        if (!line.uses) {
            unused.push_back(line.place);
        }
    }
    print_names("lines that this run did not need", unused);
    print_names("AMD's library lacks", lacking);
    print_names("invalid input was only given to rosehip", withheld);
    print_names("NEVER REACHED", never);
    print_names("NEVER VALID", never_valid);
    print_names("NEVER INVALID", never_invalid);
    printf("exports: %zu implemented, %zu reached validly and not, %zu one way and exempt from the other\n",
           exports.size(), both, exempt);
    return never.empty() && never_valid.empty() && never_invalid.empty();
}
