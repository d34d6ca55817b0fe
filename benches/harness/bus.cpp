// Counts the CPU's accesses that would cross PCIe. They are plain loads and stores, so the pages of
// the device are protected, and each access is let through by itself.
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <sstream>

#include "internal.hpp"
#include "traps.hpp"

namespace bench {
namespace {

constexpr uintptr_t kPage = 4096;
constexpr int kOpen = PROT_READ | PROT_WRITE;
// A large copy by the CPU would take minutes.
constexpr int kFaultLimit = 20'000;

struct Window {
    uintptr_t start, end;
    bool has_doorbells;
};
using Windows = std::vector<Window>;

// Never freed, since another thread may still be in a handler.
std::atomic<const Windows*> windows;
std::atomic<bool> is_counting;
std::atomic<int> faults, doorbells, read_backs;
// The pages that this thread's current instruction has faulted on.
thread_local std::array<uintptr_t, 4> open_pages;
thread_local size_t open_count;

void protect(uintptr_t start, size_t bytes, int rights) { mprotect(reinterpret_cast<void*>(start), bytes, rights); }

void on_fault(int, siginfo_t* fault, void* context) {
    const auto address = reinterpret_cast<uintptr_t>(fault->si_addr), page = address / kPage * kPage;
    const Windows& all = *windows;
    const auto window = std::find_if(all.begin(), all.end(), [&](const Window& candidate) {
        return candidate.start <= address && address < candidate.end;
    });
    if (window == all.end()) {
        signal(SIGSEGV, SIG_DFL);
        return;
    }
    protect(page, kPage, kOpen);
    if (is_counting && ++faults < kFaultLimit && open_count < open_pages.size()) {
        const bool is_store = registers_of(context)[REG_ERR] & 2;
        doorbells += is_store && window->has_doorbells;
        read_backs += !is_store;
        open_pages[open_count++] = page;
        set_trap_flag(context, true);
    }
}

void after_access(int, siginfo_t*, void* context) {
    while (open_count > 0) {
        protect(open_pages[--open_count], kPage, is_counting ? PROT_NONE : kOpen);
    }
    set_trap_flag(context, false);
}

// The parts of `device` that the CPU has mapped.
Windows mapped_parts(const Windows& device) {
    Windows parts;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        uintptr_t start = 0, end = 0;
        char dash = 0;
        std::string rights;
        std::istringstream(line) >> std::hex >> start >> dash >> end >> rights;
        for (const Window& window : device) {
            if (rights == "rw-s" && window.start < end && start < window.end) {
                parts.push_back({std::max(start, window.start), std::min(end, window.end), window.has_doorbells});
            }
        }
    }
    return parts;
}

}  // namespace

void report_bus_accesses(const std::string& name, const Loop& loop, int batch, int batches) {
    using Visit = void(void* windows, uint64_t start, uint64_t end, bool has_doorbells);
    const auto list =
        reinterpret_cast<void (*)(Visit*, void*)>(dlsym(RTLD_DEFAULT, "rosehip_softgpu_list_device_ranges"));
    if (!list) {
        return;
    }
    Windows device;
    list([](void* to, uint64_t start, uint64_t end,
            bool has_doorbells) { static_cast<Windows*>(to)->push_back({start, end, has_doorbells}); },
         &device);
    const Windows& mapped = *(windows = new Windows(mapped_parts(device)));
    if (std::none_of(mapped.begin(), mapped.end(), [](const Window& window) { return window.has_doorbells; })) {
        return;
    }
    const auto protect_all = [&](int rights) {
        for (const Window& window : mapped) {
            protect(window.start, window.end - window.start, rights);
        }
    };

    handle_signal(SIGSEGV, on_fault);
    handle_signal(SIGTRAP, after_access);
    std::vector<double> stores, loads;
    faults = 0;
    is_counting = true;
    protect_all(PROT_NONE);
    for (int i = 0; i < batches; ++i) {
        doorbells = read_backs = 0;
        loop(batch);
        stores.push_back(doorbells);
        loads.push_back(read_backs);
    }
    is_counting = false;
    protect_all(kOpen);
    if (faults < kFaultLimit) {
        report(name, "doorbells", median(stores) / batch);
        report(name, "read-backs", median(loads) / batch);
    }
}

}  // namespace bench
