#include "known.h"

#include <algorithm>
#include <filesystem>

#include "text.h"

namespace {

// Whether a table whose columns are AMD's library and rosehip has a row that begins so.
bool has_row(const std::string& page, const std::string& start) {
    bool in_table = false;
    for (const std::string& line : read_lines(page)) {
        if (in_table && starts_with(line, "| " + start)) {
            return true;
        }
        in_table = starts_with(line, "|") && (in_table || matches("|*| AMD's*| rosehip |", line));
    }
    return false;
}

// A version is an ABI, such as 5, or one release, such as 5.2.
bool are_versions(const std::string& list) {
    std::vector<std::string> versions = split(list, ',');
    return !versions.empty() && std::all_of(versions.begin(), versions.end(), [](const std::string& version) {
        return any_matches({"[567]", "[567].[0-9]"}, version);
    });
}

bool covers(const std::string& list, const std::string& release) {
    std::vector<std::string> versions = split(list, ',');
    return any_matches(versions, release) || any_matches(versions, release.substr(0, release.find('.')));
}

} // namespace

bool KnownDifference::applies_to(const Call& call) const {
    auto is_there = [&](const std::string& pattern) {
        return pattern == "-" || std::any_of(call.tags.begin(), call.tags.end(),
                                             [&](const std::string& tag) { return matches(pattern, tag); });
    };
    return any_matches(calls, call.name) && std::any_of(tag_sets.begin(), tag_sets.end(), [&](auto& set) {
               return std::all_of(set.begin(), set.end(), is_there);
           });
}

Known::Known(const std::string& checkout, const std::string& release) {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::directory_iterator(checkout + "/abi-tests/differential/known")) {
        if (entry.path().extension() == ".txt") {
            paths.push_back(entry.path());
        }
    }
    std::sort(paths.begin(), paths.end());
    for (const std::string& path : paths) {
        read(path, checkout + "/docs/", release);
    }
}

void Known::read(const std::string& path, const std::string& docs, const std::string& release) {
    std::string row;
    int number = 0;
    for (const std::string& line : read_lines(path)) {
        std::string place = path.substr(path.rfind("known/")) + ':' + std::to_string(++number);
        auto require = [&](bool holds, const std::string& complaint) {
            if (!holds) {
                throw std::runtime_error(place + ": " + complaint);
            }
        };
        std::vector<std::string> words = split(line, ' ');
        size_t colon = line.find(": ");
        if (words.empty() || words[0][0] == '#') {
            continue;
        } else if (words[0] == "row") {
            require(words.size() > 2 && words[1].back() == ':', "expected `row PAGE: START OF THE ROW`");
            std::string page = words[1].substr(0, words[1].size() - 1), start = line.substr(colon + 2);
            require(has_row(docs + page, start), "no row in the differences of docs/" + page + " begins so");
            row = page + ": " + start;
        } else if (words[0] == "exempt" || (words.size() > 1 && words[1] == "exempt")) {
            std::string versions = words[0] == "exempt" ? release : words[0];
            words.erase(words.begin(), words.begin() + (words[0] != "exempt"));
            require(are_versions(versions) && words.size() > 3 && (words[1] == "valid" || words[1] == "invalid") &&
                        words[2].back() == ':',
                    "expected `[VERSIONS] exempt valid|invalid CALLS: REASON`");
            if (covers(versions, release)) {
                exemptions_.push_back({words[1], split(words[2].substr(0, words[2].size() - 1), ',')});
            }
        } else {
            require(words.size() == 5 && are_versions(words[0]), "expected `VERSIONS CALLS TAGS AMD'S ROSEHIP'S`");
            require(!row.empty(), "no `row` line says where the docs explain this");
            KnownDifference known{place, row, split(words[1], ','), {}, split(words[3], ','), split(words[4], ',')};
            for (const std::string& set : split(words[2], ',')) {
                known.tag_sets.push_back(split(set, '+'));
            }
            require(!known.stock.empty() && !known.ours.empty(), "a result is missing");
            for (const auto& results : {known.stock, known.ours}) {
                for (const std::string& result : results) {
                    require(result.find('*') >= result.find('='), "only the value of an output may be a pattern");
                }
            }
            if (covers(words[0], release)) {
                differences_.push_back(known);
            }
        }
    }
}

KnownDifference* Known::find(const Call& call, const std::string& stock, const std::string& ours) {
    for (KnownDifference& known : differences_) {
        if (known.applies_to(call) && any_matches(known.stock, stock) && any_matches(known.ours, ours)) {
            return &known;
        }
    }
    return nullptr;
}

bool Known::is_unsafe(const Call& call) const {
    return std::any_of(differences_.begin(), differences_.end(),
                       [&](const KnownDifference& known) { return known.is_unsafe() && known.applies_to(call); });
}

bool Known::may_part_at(const Call& ours) const {
    if (is_unsafe(ours)) {
        return ours.succeeded();
    }
    return !ours.succeeded() && std::any_of(differences_.begin(), differences_.end(), [&](const KnownDifference& known) {
        return any_matches(known.stock, "Success") && any_matches(known.ours, ours.result) && known.applies_to(ours);
    });
}

bool Known::is_exempt(const std::string& way, const std::string& name) const {
    return std::any_of(exemptions_.begin(), exemptions_.end(), [&](const Exemption& exemption) {
        return exemption.way == way && any_matches(exemption.calls, name);
    });
}
