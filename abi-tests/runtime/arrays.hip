// Arrays and their copies. loading/image-calls.hip compares the codes of refused calls with AMD's.
#include "arrays.h"

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"

namespace arrays {

using namespace graphs;

constexpr hipMemoryType kInArray = hipMemoryTypeArray;

// Copies random boxes into the array and out again, at addresses and pitches of `memory` that are
// multiples of `step`.
static void copy_boxes(Array& array, uint8_t* memory, size_t room, size_t step) {
    Random random(array.pitch);
    const auto span = [&](size_t side, size_t& at) { return 1 + random.below(side - (at = random.below(side))); };
    for (int round = 0; round < 3; ++round) {
        hipPos at;
        const hipExtent size = {span(array.extent.width, at.x), span(array.extent.height, at.y), span(array.extent.depth, at.z)};
        const size_t row = size.width * array.texel, pitch = row + round * step, rows = size.height + round % 2;
        Bytes given = random_bytes(pitch * rows * size.depth, round), back(given.size());
        REQUIRE(round * step + given.size() <= room);
        const hipPitchedPtr place = {memory + round * step, pitch, size.width, rows};
        HIP(hipMemcpy(place.ptr, given.data(), given.size(), hipMemcpyDefault));
        const hipMemcpy3DParms in = array.copy_in(place, at, size), out = array.copy_out(place, at, size);
        HIP(hipMemcpy3D(&in));
        array.expect({given.data(), pitch, size.width, rows}, at, size);
        CHECK_AS_EXPECTED(array);

        // The gaps between the rows stay as they are.
        HIP(hipMemcpy(place.ptr, back.data(), back.size(), hipMemcpyDefault));
        HIP(hipMemcpy3D(&out));
        HIP(hipMemcpy(back.data(), place.ptr, back.size(), hipMemcpyDefault));
        for (size_t i = 0; i < given.size(); ++i) {
            given[i] *= i % pitch < row && i / pitch % rows < size.height;
        }
        CHECK_SAME(back, given);
    }
}

static void copy_boxes(hipExtent sides, size_t texel, unsigned flags = 0, bool is_aligned = true) {
    constexpr size_t kRoom = 32 * KiB;
    Array array(sides, texel, flags);
    CHECK_AS_EXPECTED(array);
    const size_t step = is_aligned ? texel : 1;
    copy_boxes(array, Bytes(kRoom).data(), kRoom, step);
    copy_boxes(array, Pinned<uint8_t>(kRoom), kRoom, step);
    copy_boxes(array, DeviceArray<uint8_t>(kRoom), kRoom, step);
}

CASE(boxes_of_every_size_of_texel, sample) {
    for (size_t texel : {1, 2, 4, 8, 16}) {
        copy_boxes({37, 19, 0}, texel);
    }
}

CASE(boxes_of_every_geometry, abi) {
    copy_boxes({300, 0, 0}, 4);
    copy_boxes({11, 7, 5}, 2);
    copy_boxes({11, 7, 5}, 8, hipArrayLayered);
}

CASE(boxes_at_any_address_and_pitch) {
    for (size_t texel : {2, 4, 8, 16}) {
        copy_boxes({9, 7, 3}, texel, 0, false);
    }
}

CASE(layers_of_one_dimension_may_be_slices) { copy_boxes({21, 0, 6}, 4, hipArrayLayered); }

CASE(layers_of_one_dimension_may_be_rows) {
    Array array({8, 0, 5}, 4, hipArrayLayered);
    Bytes given = random_bytes(3 * array.pitch);
    hip_Memcpy2D copy = {};
    copy.srcMemoryType = hipMemoryTypeHost, copy.srcHost = given.data(), copy.srcPitch = array.pitch;
    copy.dstMemoryType = kInArray, copy.dstArray = array, copy.dstY = 2;
    copy.WidthInBytes = array.pitch, copy.Height = 3;
    HIP(hipMemcpyParam2D(&copy));
    array.expect(array.dense(given.data()), {0, 0, 2}, {8, 1, 3});
    CHECK_AS_EXPECTED(array);
    copy.dstY = 3;
    CHECK_INVALID(hipMemcpyParam2D(&copy));
}

// Pageable memory of this size is pinned in place.
CASE(large_copy) {
    Array array({300, 230, 0}, 16);
    CHECK(array.read() == array.model);
}

CASE(two_dimensional_calls, sample) {
    Array array({20, 9, 0}, 2);
    const Stream stream;
    Bytes given = random_bytes(64 * 4), back(given.size());
    const hipPitchedPtr source = {given.data(), 64, 0, 4};
    HIP(hipMemcpy2DToArray(array, 6, 1, given.data(), 64, 30, 4, kToDevice));
    array.expect(source, {3, 1, 0}, {15, 4, 1});
    HIP(hipMemcpy2DToArrayAsync(array, 0, 5, given.data(), 64, 10, 3, kToDevice, stream));
    array.expect(source, {0, 5, 0}, {5, 3, 1});
    HIP(hipMemcpy2DFromArrayAsync(back.data(), 64, array, 0, 7, 10, 1, kToHost, stream));
    HIP(hipStreamSynchronize(stream));
    HIP(hipMemcpy2DFromArray(&back[64], 64, array, 6, 1, 30, 2, kToHost));
    CHECK(!std::memcmp(&back[0], &given[128], 10) && !std::memcmp(&back[128], &given[64], 30) && !back[10]);
    CHECK_AS_EXPECTED(array);
}

CASE(per_thread_twins) {
    Array array({16, 2, 0}, 1);
    Bytes given = random_bytes(32), back(32);
    using In = hipError_t(hipArray_t, size_t, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind);
    using Out = hipError_t(void*, size_t, hipArray_t, size_t, size_t, size_t, size_t, hipMemcpyKind);
    HIP(exported<In>("hipMemcpy2DToArray_spt")(array, 0, 0, given.data(), 16, 16, 2, kToDevice));
    HIP(exported<Out>("hipMemcpy2DFromArray_spt")(back.data(), 16, array, 0, 0, 16, 2, kToHost));
    CHECK_SAME(back, given);
}

CASE(whole_array_as_one_run) {
    Array array({20, 9, 0});
    Bytes back(array.model.size());
    array.model = random_bytes(back.size());
    HIP(hipMemcpyToArray(array, 0, 0, array.model.data(), back.size(), kToDevice));
    HIP(hipMemcpyFromArray(back.data(), array, 0, 0, back.size(), kToHost));
    CHECK_SAME(back, array.model);
    CHECK_AS_EXPECTED(array);
}

CASE(a_run_goes_on_in_the_next_rows) {
    Array array({20, 9, 0});
    for (size_t size : {8, 68, 72, 148, 300}) {
        Bytes given = random_bytes(size, size), back(size);
        HIP(hipMemcpyToArray(array, 12, 2, given.data(), size, kToDevice));
        std::memcpy(array.expected_at({3, 2, 0}), given.data(), size);
        HIP(hipMemcpyFromArray(back.data(), array, 12, 2, size, kToHost));
        CHECK_SAME(back, given);
    }
    CHECK_INVALID(hipMemcpyToArray(array, 4, 7, Bytes(160).data(), 160, kToDevice));
    CHECK_AS_EXPECTED(array);
}

CASE(one_row_calls, abi) {
    Array array({64, 0, 0}), other({64, 0, 0});
    Bytes given = random_bytes(40), back(40);
    HIP(hipMemcpyHtoA(array, 8, given.data(), 40));
    std::memcpy(&array.model[8], given.data(), 40);
    HIP(hipMemcpyAtoH(back.data(), array, 8, 40));
    CHECK_SAME(back, given);
#if SINCE_HIP(6, 2)
    const DeviceArray<uint8_t> memory(40);
    HIP(hipMemcpyAtoD(memory, array, 8, 40));
    HIP(hipMemcpyDtoA(other, 100, memory, 40));
    HIP(hipMemcpyAtoA(other, 4, array, 8, 40));
    HIP(hipMemcpyHtoAAsync(other, 200, given.data(), 40, nullptr));
    HIP(hipMemcpy2DArrayToArray(other, 52, 0, array, 8, 0, 40, 1, kOnDevice));
    for (size_t at : {4, 52, 100, 200}) {
        std::memcpy(&other.model[at], given.data(), 40);
    }
    HIP(hipMemcpyAtoHAsync(back.data(), other, 0, 40, nullptr));
    HIP(hipStreamSynchronize(nullptr));
    CHECK(!std::memcmp(back.data(), other.model.data(), 40));
#endif
    CHECK_AS_EXPECTED(array);
    CHECK_AS_EXPECTED(other);
}

static void copy_between(Array& to, Array& from) {
    const hipMemcpy3DParms copy = {from, {2, 1, 1}, {}, to, {1, 3, 0}, {}, {5, 4, 1}, kOnDevice};
    HIP(hipMemcpy3D(&copy));
    to.expect(from.dense(from.expected_at(copy.srcPos)), copy.dstPos, copy.extent);
    CHECK_AS_EXPECTED(to);
}

CASE(between_geometries) {
    Array plane({9, 8, 0}), volume({7, 6, 3});
    copy_between(plane, volume);
}

CASE(driver_form_counts_bytes, abi) {
    Array array({9, 8, 4}, 8);
    Bytes given = random_bytes(32 * 3 * 2);
    HIP_MEMCPY3D copy = {};
    copy.srcMemoryType = hipMemoryTypeHost, copy.srcHost = given.data(), copy.srcPitch = 32, copy.srcHeight = 3;
    copy.dstMemoryType = kInArray, copy.dstArray = array, copy.dstXInBytes = 16, copy.dstY = 5, copy.dstZ = 1;
    copy.WidthInBytes = 24, copy.Height = 3, copy.Depth = 2;
    HIP(hipDrvMemcpy3D(&copy));
    array.expect({given.data(), 32, 0, 3}, {2, 5, 1}, {3, 3, 2});
    CHECK_AS_EXPECTED(array);
}

#if SINCE_HIP(7, 1)
CASE(batch_counts_texels, abi, since_7_1) {
    Array array({9, 8, 0});
    Bytes given = random_bytes(24 * 3);
    hipMemcpy3DBatchOp copy = {};
    copy.src.type = hipMemcpyOperandTypePointer, copy.src.op.ptr = {given.data(), 6, 3, {}};
    copy.dst.type = hipMemcpyOperandTypeArray, copy.dst.op.array = {array, {2, 4, 0}};
    copy.extent = {5, 3, 1}, copy.srcAccessOrder = hipMemcpySrcAccessOrderAny;
    size_t failed = 0;
    HIP(hipMemcpy3DBatchAsync(1, &copy, &failed, 0, nullptr));
    array.expect({given.data(), 24, 0, 3}, {2, 4, 0}, copy.extent);
    CHECK_AS_EXPECTED(array);
}
#endif

CASE(copies_keep_stream_order) {
    Array array({1, 0, 0});
    const Pinned<unsigned> cells(2);
    const Stream stream(hipStreamNonBlocking);
    Gate gate(stream);
    gate.open_soon();
    store_value<<<1, 1, 0, stream>>>(cells, 1234);
    HIP(hipMemcpy2DToArrayAsync(array, 0, 0, cells, 4, 4, 1, hipMemcpyDefault, stream));
    HIP(hipMemcpy2DFromArrayAsync(cells + 1, 4, array, 0, 0, 4, 1, hipMemcpyDefault, stream));
    HIP(hipStreamSynchronize(stream));
    CHECK_EQ(cells[1], 1234);
}

CASE(free_waits_for_a_held_copy) {
    Array array({4, 0, 0});
    const Pinned<uint8_t> back(16);
    const Stream stream(hipStreamNonBlocking);
    enqueue_on_host(stream, pause_briefly);
    HIP(hipMemcpy2DFromArrayAsync(back, 16, array, 0, 0, 16, 1, hipMemcpyDefault, stream));
    HIP(hipFreeArray(array.release()));
    CHECK(!std::memcmp(back, array.model.data(), 16));
}

CASE(captured_copies_are_replayed, abi) {
    Array array({10, 4, 0});
    const Pinned<uint8_t> back(24);
    Bytes given(24);
    const Stream stream;
    hipGraph_t captured = nullptr;
    HIP(hipStreamBeginCapture(stream, kGlobal));
    HIP(hipMemcpy2DToArrayAsync(array, 8, 1, given.data(), 12, 12, 2, kToDevice, stream));
    HIP(hipMemcpy2DFromArrayAsync(back, 12, array, 8, 1, 12, 2, kToHost, stream));
    HIP(hipStreamEndCapture(stream, &captured));
    const Graph graph(captured);
    CHECK_AS_EXPECTED(array);

    hipMemcpy3DParms node;
    HIP(hipGraphMemcpyNodeGetParams(list_of(hipGraphGetRootNodes, graph).at(0), &node));
    CHECK(node.dstArray == array && !node.dstPtr.ptr && node.dstPos.x == 2 && node.dstPos.y == 1 && node.extent.width == 3);
    const Exec exec(graph);
    for (uint8_t value : {7, 9}) {
        std::fill(given.begin(), given.end(), value);
        exec.run();
        CHECK_SAME(Bytes(back.get(), back + 24), given);
    }
}

CASE(copy_nodes) {
    Array first({6, 5, 0}), second({6, 5, 0}), third({6, 5, 0});
    hipMemcpy3DParms copy = {first, {}, {}, second, {}, {}, first.extent, kOnDevice};
    Graph graph;
    const Node node = graph.add(hipGraphAddMemcpyNode, {}, &copy);
    const Exec exec(graph);
    exec.run();
    CHECK_SAME(second.read(), first.model);
    Bytes zeros(third.model.size());
    HIP(hipMemcpyToArray(third, 0, 0, zeros.data(), zeros.size(), kToDevice));
    copy.srcArray = third;
    HIP(hipGraphExecMemcpyNodeSetParams(exec, node, &copy));
    exec.run();
    CHECK_SAME(second.read(), zeros);
}

#if SINCE_HIP(6, 4)
CASE(driver_copy_node_reads_back, abi, since_6_4) {
    Array array({6, 5, 0});
    const DeviceArray<uint8_t> memory(16);
    HIP_MEMCPY3D copy = {}, read = {};
    copy.srcMemoryType = kInArray, copy.srcArray = array, copy.srcXInBytes = 8, copy.srcY = 3;
    copy.dstMemoryType = hipMemoryTypeDevice, copy.dstDevice = memory, copy.dstPitch = 16, copy.dstHeight = 1;
    copy.WidthInBytes = 16, copy.Height = copy.Depth = 1;
    hipCtx_t context = nullptr;
    HIP(hipDevicePrimaryCtxRetain(&context, 0));
    Graph graph;
    HIP(hipDrvGraphMemcpyNodeGetParams(graph.add(hipDrvGraphAddMemcpyNode, {}, &copy, context), &read));
    CHECK(read.srcMemoryType == kInArray && read.srcArray == array && read.srcXInBytes == 8 && read.srcY == 3);
    CHECK(read.dstDevice == memory.get() && read.WidthInBytes == 16);
    Exec(graph).run();
    CHECK_SAME(memory.read(), Bytes(array.expected_at({2, 3, 0}), array.expected_at({6, 3, 0})));
}
#endif

CASE(graph_notices_a_freed_array) {
    Array array({6, 5, 0});
    const DeviceArray<uint8_t> memory(array.model.size());
    const hipMemcpy3DParms copy = array.copy_out(array.dense(memory), {}, array.extent);
    Graph graph;
    graph.add(hipGraphAddMemcpyNode, {}, &copy);
    const Exec exec(graph);
    HIP(hipFreeArray(array.release()));
    CHECK_INVALID(hipGraphLaunch(exec, nullptr));
    check_that_kernels_run();
}

CASE(bad_copies_change_nothing) {
    Array array({6, 5, 0}), wider({6, 5, 0}, 8);
    const DeviceArray<uint8_t> memory(100);
    Bytes host(256);
    CHECK_INVALID(hipMemcpy2DToArray(array, 2, 0, host.data(), 8, 8, 1, kToDevice));
    CHECK_INVALID(hipMemcpy2DToArray(array, 0, 0, host.data(), 8, 6, 1, kToDevice));
    CHECK_INVALID(hipMemcpy2DToArray(array, -4, 0, host.data(), 8, 8, 1, kToDevice));
    CHECK_INVALID(hipMemcpy2DToArray(array, 0, -1, host.data(), 8, 8, 2, kToDevice));
    CHECK_INVALID(hipMemcpy2DToArray(array, 0, 0, memory, 24, 24, 5, kOnDevice));
    CHECK_INVALID(hipMemcpyToArray(array, 0, 0, host.data(), -4, kToDevice));
    hipMemcpy3DParms copy = {wider, {}, {}, array, {}, {}, {2, 2, 1}, kOnDevice};
    CHECK_INVALID(hipMemcpy3D(&copy));
    copy = array.copy_in(array.dense(host.data()), {size_t(1) << 62, 0, 0}, {1, 1, 1});
    CHECK_INVALID(hipMemcpy3D(&copy));
    copy = array.copy_in(array.dense(host.data()), {}, {(size_t(1) << 62) + 1, 1, 1});
    CHECK_INVALID(hipMemcpy3D(&copy));
    CHECK_AS_EXPECTED(array);
}

CASE(copy_on_a_destroyed_stream, abi) {
    Array array({16, 2, 0});
    const hipStream_t gone = Stream();
    const hipError_t code = kAbi >= 7 ? hipErrorContextIsDestroyed : hipErrorInvalidValue;
    Bytes bytes(128);
    CHECK_CODE(hipMemcpy2DToArrayAsync(array, 0, 0, bytes.data(), 64, 64, 2, hipMemcpyHostToDevice, gone), code);
    CHECK_CODE(hipMemcpy2DFromArrayAsync(bytes.data(), 64, array, 0, 0, 64, 2, hipMemcpyDeviceToHost, gone), code);
    CHECK_AS_EXPECTED(array);
}

CASE(stale_and_made_up_arrays) {
    const hipArray_t stale = Array({4, 4, 0});
    const Array newer({4, 4, 0});
    uint8_t host[64] = {};
    hipChannelFormatDesc format;
    for (hipArray_t array : {stale, hipArray_t(host), hipArray_t(0x10)}) {
        CHECK_CODE(hipMemcpy2DToArray(array, 0, 0, host, 4, 4, 1, kToDevice), hipErrorInvalidHandle);
        CHECK_INVALID(hipMemcpyAtoH(host, array, 0, 4));
        CHECK_CODE(hipGetChannelDesc(&format, array), by_abi(hipErrorInvalidValue, hipErrorInvalidHandle, hipErrorInvalidHandle));
        CHECK_CODE(hipFreeArray(array), hipErrorContextIsDestroyed);
    }
    CHECK_AS_EXPECTED(newer);
}

CASE(an_array_has_its_memory_type, abi) {
    const Array array({4, 4, 0});
    unsigned type = 99;
    HIP(hipPointerGetAttribute(&type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, hipArray_t(array)));
    CHECK_EQ(type, kInArray);
}

CASE(arrays_count_against_the_limit_until_freed_or_reset) {
    in_child_with({"ROSEHIP_MEMORY_LIMIT=48M"}, [] {
        const hipChannelFormatDesc format = format_of(16);
        Array({1, 0, 0});
        const size_t before = free_bytes();
        hipArray_t array = nullptr, second = nullptr;
        HIP(hipMallocArray(&array, &format, 2048, 1024, 0));
        CHECK(free_bytes() <= before - 32 * MiB);
        CHECK_CODE(hipMallocArray(&second, &format, 2048, 1024, 0), hipErrorOutOfMemory);
        CHECK_CODE(hipMalloc3DArray(&second, &format, {16384, 16384, 8192}, 0), hipErrorOutOfMemory);
        CHECK_CODE(hipMalloc3DArray(&second, &format, {16384, 16384, 8192}, hipArrayLayered), hipErrorOutOfMemory);

        // A texture keeps the memory.
        const hipResourceDesc resource = resource_of(array);
        const hipTextureDesc sampling = {};
        hipTextureObject_t texture = nullptr;
        HIP(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
        HIP(hipFreeArray(array));
        CHECK(free_bytes() <= before - 32 * MiB);
        HIP(hipDestroyTextureObject(texture));
        CHECK_EQ(free_bytes(), before);

        HIP(hipMallocArray(&array, &format, 2048, 1024, 0));
        const hipResourceDesc again = resource_of(array);
        HIP(hipCreateTextureObject(&texture, &again, &sampling, nullptr));
        HIP(hipDeviceReset());
        CHECK_EQ(free_bytes(), before);
        CHECK_CODE(hipFreeArray(array), hipErrorContextIsDestroyed);
        CHECK_INVALID(hipDestroyTextureObject(texture));
    });
}

static void copy_across_devices() {
    Array plane({9, 8, 0});
    HIP(hipSetDevice(1));
    Array volume({7, 6, 3});
    copy_between(plane, volume);
    copy_boxes(plane, DeviceArray<uint8_t>(KiB), KiB, 4);
    copy_boxes(plane, Bytes(KiB).data(), KiB, 4);
}

CASE(arrays_of_another_device) { on_two_gpus({}, copy_across_devices); }

CASE(arrays_of_a_device_that_is_no_peer) { on_two_gpus({"ROSEHIP_SMALL_BAR=1"}, copy_across_devices); }

} // namespace arrays

#pragma clang diagnostic pop
