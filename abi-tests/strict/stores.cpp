// No GPU sees the host's fences, so tests watch its instructions. This shows that each mistake would be seen.
#include <fnmatch.h>
#include <immintrin.h>

#include "child.h"
#include "stepping.h"

using namespace stepping;

namespace {

enum Mistake { kNoMistake, kArgumentFence, kFullFence, kReadBack, kBodyFence, kHeaderFence, kSlotRead, kMistakes };

// What a launch does to device memory, here to three pages that stand for it.
bool launch_passes(Mistake mistake) {
    void* pages = mmap(nullptr, 3 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    const auto start = reinterpret_cast<uintptr_t>(pages);
    volatile uint32_t *arguments = static_cast<uint32_t*>(pages), *slot = arguments + kPage / 4, *doorbell = slot + kPage / 4;
    const auto fence_unless = [&](Mistake missing) { mistake == missing ? void() : _mm_sfence(); };
    const auto launch = [&] {
        arguments[0] = 1;
        fence_unless(kArgumentFence);
        arguments[1] = 0;
        mistake == kFullFence ? void() : _mm_mfence();
        const uint32_t body = mistake == kReadBack ? 0 : arguments[1];
        slot[1] = mistake == kSlotRead ? slot[1] | body : body;
        fence_unless(kBodyFence);
        slot[0] = 2;
        fence_unless(kHeaderFence);
        *doorbell = 0;
    };
    const Steps steps =
        step_through(launch, {arguments_at(start), ring_at(start + kPage, kPage), doorbells_at(start + 2 * kPage, kPage)});
    return fnmatch((kFlushedArguments + kFencedPackets).c_str(), steps.trace.c_str(), FNM_EXTMATCH) == 0;
}

} // namespace

CASE(each_missing_fence_and_a_read_of_a_slot_are_seen) {
    for (int mistake = kNoMistake; mistake < kMistakes; ++mistake) {
        CHECK_EQ(launch_passes(Mistake(mistake)), mistake == kNoMistake);
    }
}
