// A stream with a mask of compute units has a hardware queue, and those are never closed.
#include "census.h"
#include "lane.h"

CASE(are_few_however_many_streams_are_destroyed_at_work, software) {
    Lane lane(0, 1);
    lane.mix(lane.stream, lane.cell);
    Gate gate(lane.stream);
    const uint64_t before = census::of_driver().at("queues");
    for (uint32_t mask = 1; mask <= 300; ++mask) {
        hipStream_t stream;
        HIP(hipExtStreamCreateWithCUMask(&stream, 1, &mask));
        lane.mix_on_stream(stream);
        HIP(hipStreamDestroy(stream));
        if (mask == 4) {
            gate.open_soon();
        }
    }
    // The lane's stream may take the other three shared queues meanwhile.
    CHECK(census::of_driver().at("queues") <= before + 4 + 3);
}
