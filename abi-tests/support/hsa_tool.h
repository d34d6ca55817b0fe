// What fixtures/hsa_tool.cpp, loaded into ROCr as a profiler would be, saw a HIP library do.
#pragma once

#include <cstddef>
#include <cstdint>

struct HsaRecord {
    enum Kind { kDispatch, kBarrier, kEngineCopy, kDoorbell, kNewQueue, kPriority, kUnitMask, kFree, kPin, kUnpin, kCode };
    enum Scope { kNone, kAgent, kSystem };

    Kind kind;
    // The address of a queue, or of a code object.
    uint64_t queue = 0;
    // A priority, the first word of a mask, the slots in use at a doorbell, or a code object's size.
    uint32_t value = 0;
    // For packets.
    Scope acquire = kNone, release = kNone;
    bool barrier_bit = false, signalled = false;
};

// The tool keeps this many records, and drops later ones until they are taken.
constexpr size_t kMostHsaRecords = 4096;

// Moves the records so far to `records`, and returns their number.
extern "C" size_t take_hsa_records(HsaRecord* records);
