// Reads what the library under test sends to ROCr.
#pragma once

#include "common.h"
#include "hsa_tool.h"

// The settings that load the tool. The path is quoted, since ROCr splits the list at spaces.
inline std::vector<std::string> with_tool(const std::string& mode, std::vector<std::string> settings = {}) {
    settings.insert(settings.end(), {"HSA_TOOLS_LIB=" + show(built_file("libhsa-tool.so")), "TEST_HSA_TOOL=" + mode,
                                     "HSA_TOOLS_ROCPROFILER_V1_TOOLS=1"});
    return settings;
}

struct HsaRecords : std::vector<HsaRecord> {
    // The records since the last call.
    static HsaRecords take() {
        void* tool = dlopen(built_file("libhsa-tool.so").c_str(), RTLD_NOW | RTLD_NOLOAD);
        REQUIRE(tool);
        HsaRecords records;
        records.resize(kMostHsaRecords);
        records.resize(reinterpret_cast<decltype(&take_hsa_records)>(dlsym(tool, "take_hsa_records"))(records.data()));
        return records;
    }

    template <class Action> static HsaRecords during(Action action) {
        take();
        action();
        return take();
    }

    HsaRecords of_kind(HsaRecord::Kind kind) const {
        HsaRecords chosen;
        std::copy_if(begin(), end(), std::back_inserter(chosen), [&](const HsaRecord& r) { return r.kind == kind; });
        return chosen;
    }

    // One word for each packet and copy: D(ispatch) or B(arrier), then its acquire and release
    // scopes as n(one), a(gent) or s(ystem), then + if it has a signal. A copy is C.
    std::string text() const {
        std::string words;
        for (const HsaRecord& r : *this) {
            if (r.kind == HsaRecord::kEngineCopy) {
                words += " C";
            } else if (r.kind == HsaRecord::kDispatch || r.kind == HsaRecord::kBarrier) {
                words += format(" %c%c%c%s", r.kind == HsaRecord::kDispatch ? 'D' : 'B', "nas?"[r.acquire],
                                "nas?"[r.release], r.signalled ? "+" : "");
            }
        }
        return words.empty() ? words : words.substr(1);
    }
};
