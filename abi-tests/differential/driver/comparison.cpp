#include "comparison.h"

#include <algorithm>

#include "text.h"

namespace {

std::string name_of(const std::string& output) { return output.substr(0, output.find('=')); }

// Returns whether the comparison can go on.
bool compare_call(const Call& stock, const Call& ours, Known& known, Comparison& comparison) {
    auto differ = [&](const std::string& theirs, const std::string& own) {
        if (KnownDifference* line = known.find(ours, theirs, own)) {
            comparison.listed.push_back(line);
            return;
        }
        auto general = [](const std::string& text) { return name_of(text) == "memory" ? "memory=*" : text; };
        comparison.unlisted.push_back(
            {ours, general(theirs) + ' ' + general(own),
             "in " + ours.action + "\n  AMD's:   " + stock.text() + "\n  rosehip: " + ours.text()});
    };
    if (stock.name != ours.name || stock.tags != ours.tags) {
        differ("another-call=" + stock.name + (stock.name == "SETUP" ? ':' + stock.result : ""), ours.result);
        return false;
    }
    if (stock.result != ours.result) {
        // Without a line, a call is only withheld once its crash has been reported.
        if (stock.result != "unsafe" || known.is_unsafe(ours)) {
            differ(stock.result, ours.result);
        }
        return !stock.succeeded() && !ours.succeeded();
    }
    bool is_same_memory = true;
    for (size_t i = 0; i < std::max(stock.outputs.size(), ours.outputs.size()); ++i) {
        bool in_stock = i < stock.outputs.size(), in_ours = i < ours.outputs.size();
        std::string theirs = in_stock ? stock.outputs[i] : name_of(ours.outputs[i]) + "=absent";
        std::string own = in_ours ? ours.outputs[i] : name_of(theirs) + "=absent";
        if (theirs != own) {
            differ(theirs, own);
            is_same_memory &= name_of(own) != "memory";
        }
        if (!in_stock || !in_ours || name_of(theirs) != name_of(own)) {
            return false;
        }
    }
    return is_same_memory;
}

} // namespace

EpisodeRequest request_for_stock(EpisodeRequest request, const Transcript& ours, const Known& known) {
    for (size_t i = 0; i < ours.calls.size(); ++i) {
        if (known.is_unsafe(ours.calls[i])) {
            request.withheld.push_back(i);
        }
        if (known.may_part_at(ours.calls[i])) {
            request.last_call = std::min(request.last_call, i);
        }
    }
    return request;
}

Comparison compare(const Transcript& stock, const Transcript& ours, Known& known) {
    Comparison comparison;
    if (!ours.death.empty()) {
        Call last = ours.calls.empty() ? Call() : ours.calls.back();
        comparison.unlisted.push_back({last, "rosehip's " + ours.death, "at or after " + last.text() + '\n' + ours.log});
        return comparison;
    }
    for (size_t i = 0; i < std::min(stock.calls.size(), ours.calls.size()); ++i) {
        comparison.length = i + 1;
        if (!compare_call(stock.calls[i], ours.calls[i], known, comparison)) {
            break;
        }
        if (ours.calls[i].name == "SETUP") {
            comparison.unlisted.push_back(
                {ours.calls[i], "both " + ours.calls[i].result, "in " + ours.calls[i].action});
        }
    }
    return comparison;
}
