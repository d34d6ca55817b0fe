// Copies and fills of several rows, and batches: their variants, their nodes and their errors.
#include "copies.h"

namespace copies::shapes {

// Two slices of four rows of 32 bytes, between two device buffers with a pitch of 64.
struct Scene {
    // Checks that the target holds what the model says, whatever calls have failed.
    void verify() {
        (void)hipGetLastError();
        HIP(hipDeviceSynchronize());
        CHECK_SAME(to.read(), expected);
    }
    void expect(const Volume& done) { done.apply(expected.data(), source.data()); }

    template <class Form, class Change> static Form changed(Form form, Change change) {
        change(form);
        return form;
    }
    template <class Change> hipError_t copy_3d(Change change) {
        const auto form = changed(volume.runtime_form(), change);
        return hipMemcpy3D(&form);
    }
    template <class Change> hipError_t copy_driver_2d(Change change) {
        const auto form = changed(volume.driver_plane(), change);
        return hipMemcpyParam2D(&form);
    }
    template <class Change> hipError_t copy_driver_3d(Change change) {
        const auto form = changed(volume.driver_volume(), change);
        return hipDrvMemcpy3D(&form);
    }

    static constexpr size_t kSize = 1024;
    Bytes source = random_bytes(kSize, 1), expected = random_bytes(kSize, 2), pageable = Bytes(kSize);
    DeviceArray<uint8_t> from{source}, to{expected};
    Volume volume = {{to, true, 64, 4}, {from, true, 64, 4}, {32, 4, 2}};
};

CASE(nothing_to_do, abi) {
    Scene s;
    CHECK_CODE(hipMemcpy2D(nullptr, 0, nullptr, 0, 0, 4, kToDevice), kHip57 ? hipErrorInvalidValue : hipSuccess);
    CHECK_CODE(hipMemcpy2D(s.to, 16, s.from, 64, 32, 0, kOnDevice), kHip57 ? hipErrorInvalidPitchValue : hipSuccess);
    CHECK_CODE(s.copy_3d([](auto& copy) { copy.extent.depth = 0; }), hipSuccess);
    CHECK_CODE(s.copy_driver_2d([](auto& copy) { copy.Height = 0, copy.srcDevice = nullptr; }), hipSuccess);
    CHECK_CODE(s.copy_driver_3d([](auto& copy) { copy.WidthInBytes = 0; }), hipSuccess);
    CHECK_CODE(hipMemset2D(nullptr, 64, 1, 0, 1), hipSuccess);
    CHECK_CODE(hipMemset3D(s.volume.to.pitched(), 1, {32, 4, 0}), hipSuccess);
    s.verify();
}

CASE(bad_planes, abi) {
    Scene s;
    CHECK_CODE(hipMemcpy2D(s.to, 0, s.from, 64, 32, 4, kOnDevice), hipErrorInvalidPitchValue);
    CHECK_CODE(hipMemcpy2D(s.to, 64, s.from, 16, 32, 1, kOnDevice), hipErrorInvalidPitchValue);
    CHECK_INVALID(hipMemcpy2D(nullptr, 64, s.from, 64, 32, 4, kOnDevice));
    CHECK_INVALID(hipMemcpy2D(s.to, 64, s.pageable.data(), 64, 32, 4, kOnDevice));
    CHECK_INVALID(hipMemcpy2D(s.pageable.data(), 64, s.from, 64, 32, 4, kToDevice));
    CHECK_CODE(hipMemcpy2D(s.to, 64, s.from, 64, 0, 4, hipMemcpyKind(7)), after_hip_5_2(hipErrorInvalidMemcpyDirection));
    CHECK_INVALID(s.copy_driver_2d([](auto& copy) { copy.srcPitch = 16; }));
    CHECK_INVALID(s.copy_driver_2d([&](auto& copy) { copy.srcDevice = s.pageable.data(); }));
    CHECK_INVALID(hipMemset2D(s.to, 16, 1, 32, 1));
    CHECK_INVALID(hipMemset2D(s.to, 0, 1, 32, 1));
    CHECK_INVALID(hipMemset2D(s.pageable.data(), 64, 1, 32, 1));
    s.verify();
}

CASE(bad_volumes, abi) {
    Scene s;
    CHECK_INVALID(hipMemcpy3D(nullptr));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.srcPtr.ptr = nullptr, copy.extent.depth = 0; }));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.srcArray = hipArray_t(&copy); }));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.srcPtr.ysize = 3; }));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.srcPos.x = 33; }));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.dstPtr.pitch = INT32_MAX; }));
    CHECK_CODE(s.copy_3d([](auto& copy) { copy.srcPtr.xsize = 65, copy.extent.depth = 0; }),
               kHip52 ? hipSuccess : hipErrorInvalidPitchValue);
    CHECK_CODE(s.copy_3d([](auto& copy) { copy.srcPos.x = 33, copy.extent.depth = 0; }),
               kHip52 ? hipSuccess : hipErrorInvalidValue);
    CHECK_INVALID(s.copy_driver_3d([](auto& copy) { copy.dstHeight = 3; }));
    s.verify();
}

CASE(missing_descriptions) {
    Scene s;
    CHECK_INVALID(hipMemcpyParam2D(nullptr));
    CHECK_INVALID(hipDrvMemcpy2DUnaligned(nullptr));
    CHECK_INVALID(hipDrvMemcpy3D(nullptr));
    CHECK_INVALID(s.copy_driver_2d([](auto& copy) { copy.srcMemoryType = hipMemoryType(7); }));
    s.verify();
}

CASE(zero_stands_for_no_gap, abi) {
    Scene s;
    HIP(s.copy_driver_3d([](auto& copy) { copy.srcPitch = copy.srcHeight = 0; }));
    s.volume.from.pitch = 32;
    s.expect(s.volume);
    s.verify();
    CHECK_CODE(s.copy_3d([](auto& copy) { copy.srcPtr = {copy.srcPtr.ptr, 0, 0, 0}; }), kHip57 || kAbi == 6 ? hipErrorInvalidValue : hipSuccess);
    s.verify();
}

CASE(unified_memory_is_whatever_the_pointer_is, abi) {
    Scene s;
    HIP(s.copy_driver_3d([&](auto& copy) {
        copy.srcMemoryType = copy.dstMemoryType = hipMemoryTypeUnified;
        copy.srcDevice = s.source.data();
    }));
    s.expect(s.volume);
    s.verify();
}

CASE(last_row_may_end_the_allocation) {
    Scene s;
    const Volume plane = {{s.to, true, 64, 4, {800, 0, 0}}, {s.from, true, 64, 4, {800, 0, 0}}, {32, 4, 1}};
    HIP(hipMemcpy2D(plane.to.start(), 64, plane.from.start(), 64, 32, 4, kOnDevice));
    s.expect(plane);
    s.verify();
}

CASE(past_the_end) {
    Scene s;
    CHECK_INVALID(hipMemcpy2D(s.to + 801, 64, s.from, 64, 32, 4, kOnDevice));
    CHECK_INVALID(hipMemcpy2DAsync(s.to, 64, s.pageable.data(), 32, 32, 17, kToDevice, nullptr));
    CHECK_INVALID(hipMemcpy2D(s.pageable.data(), 32, s.from, 64, 32, 17, kToHost));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.dstPos.z = 3; }));
    CHECK_INVALID(s.copy_driver_2d([](auto& copy) { copy.srcY = 13; }));
    CHECK_INVALID(s.copy_driver_3d([](auto& copy) { copy.Depth = 5; }));
    REQUIRE(!has_failed());
    CHECK_INVALID(hipMemset2D(s.to + 801, 64, 1, 32, 4));
    CHECK_INVALID(hipMemset3D(s.volume.to.pitched(), 1, {32, 4, 5}));
    s.verify();
    CHECK_SAME(s.pageable, Bytes(Scene::kSize));
}

CASE(sizes_that_overflow) {
    Scene s;
    constexpr size_t kHalf = size_t(1) << 63;
    CHECK_INVALID(s.copy_driver_2d([](auto& copy) { copy.srcY = kHalf / 32; }));
    CHECK_INVALID(hipMemset2D(s.to, 64, 1, 32, kHalf / 16));
    REQUIRE(!has_failed());
    CHECK_INVALID(hipMemcpy2D(s.to, kHalf, s.from, 64, 32, 3, kOnDevice));
    CHECK_INVALID(hipMemcpy2D(s.to, 64, s.pageable.data(), SIZE_MAX, 32, 2, kToDevice));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.dstPtr.ysize = kHalf / 32; }));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.dstPos.z = kHalf / 128; }));
    CHECK_INVALID(s.copy_3d([](auto& copy) { copy.extent.depth = kHalf / 128 + 1; }));
    CHECK_INVALID(hipMemset3D({s.to, 64, 32, kHalf / 32}, 1, {32, 4, 2}));
    s.verify();
}

CASE(fill_skips_rows_between_slices) {
    Scene s;
    HIP(hipMemset3D(s.volume.to.pitched(), 1, {64, 3, 2}));
    apply_fill(s.volume.to.over(s.expected.data()), {64, 3, 2}, 1, 1);
    s.verify();
}

CASE(waits_as_a_linear_copy_does, abi) {
    Scene s;
    Pinned<uint8_t> pinned(Scene::kSize);
    Gate gate(nullptr);
    HIP(hipMemcpy2DAsync(pinned, 64, s.from, 64, 32, 4, kToHost, nullptr));
    CHECK_EQ(pinned[64], 0);
    gate.open_soon();
    HIP(hipMemcpy2D(pinned + 32, 64, s.from + 32, 64, 32, 4, kToHost));
    CHECK(std::equal(pinned.get(), pinned + 256, s.source.begin()));
}

CASE(per_thread_variants, abi) {
    Scene s;
    using Plane = hipError_t(void*, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind);
    using PlaneAsync = hipError_t(void*, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind, hipStream_t);
    const auto next = [&]() -> const Volume& {
        s.volume.to.position.x = s.volume.from.position.x += 4;
        return s.volume;
    };
    s.volume.extent = {3, 4, 1};
    const Surface &to = s.volume.to, &from = s.volume.from;
    s.expect(next());
    HIP(exported<Plane>("hipMemcpy2D_spt")(to.start(), 64, from.start(), 64, 3, 4, kOnDevice));
    s.expect(next());
    hipMemcpy3DParms form = s.volume.runtime_form();
    HIP(exported<hipError_t(const hipMemcpy3DParms*)>("hipMemcpy3D_spt")(&form));
    apply_fill(next().to.over(s.expected.data()), s.volume.extent, 1, 1);
    HIP(exported<hipError_t(void*, size_t, int, size_t, size_t)>("hipMemset2D_spt")(to.start(), 64, 1, 3, 4));
    apply_fill(next().to.over(s.expected.data()), s.volume.extent, 2, 1);
    HIP(exported<hipError_t(hipPitchedPtr, int, hipExtent)>("hipMemset3D_spt")({to.start(), 64, 3, 4}, 2, s.volume.extent));
    s.verify();
    if (kHip52) {
        return;
    }
    // A null stream means the thread's own, so its capture takes these.
    const Exec exec(capture(hipStreamPerThread, [&] {
        s.expect(next());
        HIP(exported<PlaneAsync>("hipMemcpy2DAsync_spt")(to.start(), 64, from.start(), 64, 3, 4, kOnDevice, nullptr));
        s.expect(next());
        form = s.volume.runtime_form();
        HIP(exported<hipError_t(const hipMemcpy3DParms*, hipStream_t)>("hipMemcpy3DAsync_spt")(&form, nullptr));
        apply_fill(next().to.over(s.expected.data()), s.volume.extent, 3, 1);
        HIP(exported<hipError_t(void*, size_t, int, size_t, size_t, hipStream_t)>("hipMemset2DAsync_spt")(to.start(), 64, 3, 3, 4, nullptr));
        apply_fill(next().to.over(s.expected.data()), s.volume.extent, 4, 1);
        HIP(exported<hipError_t(hipPitchedPtr, int, hipExtent, hipStream_t)>("hipMemset3DAsync_spt")({to.start(), 64, 3, 4}, 4, s.volume.extent, nullptr));
    }));
    exec.run();
    s.verify();
}

CASE(volume_node_is_read_and_changed, sample) {
    Scene s;
    Graph graph;
    hipMemcpy3DParms form = s.volume.runtime_form(), read = {};
    const Node node = graph.add(hipGraphAddMemcpyNode, {}, &form);
    HIP(hipGraphMemcpyNodeGetParams(node, &read));
    CHECK(read.dstPtr.ptr == s.to && read.dstPtr.pitch == 64 && read.extent.height == 4 && read.extent.depth == 2);
    const Exec exec(graph);
    exec.run();
    s.expect(s.volume);
    s.verify();

    s.volume.to.position = {7, 0, 2};
    form = s.volume.runtime_form();
    HIP(hipGraphExecMemcpyNodeSetParams(exec, node, &form));
    exec.run();
    s.expect(s.volume);
    s.verify();
}

CASE(fill_nodes_of_several_rows) {
    Scene s;
    Graph graph;
    for (unsigned size : {1, 2, 4}) {
        const Surface area = {s.to, true, 63, 4, {size * 4, size * 3, 0}};
        graph.fill({area.start(), size, 3, 63, 0x11223344, 5});
        apply_fill(area.over(s.expected.data()), {5 * size, 3, 1}, 0x11223344, size);
    }
    Exec(graph).run();
    s.verify();
    Node node;
    for (const hipMemsetParams& fill : {hipMemsetParams{s.to, 4, 17, 64, 1, 4}, {s.to, 4, 2, 12, 1, 4}}) {
        CHECK_INVALID(hipGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
    }
}

CASE(captured_planes_read_back) {
    Scene s;
    Stream stream;
    const Graph copying = capture(stream, [&] { HIP(hipMemcpy2DAsync(s.to, 64, s.from, 48, 32, 4, kOnDevice, stream)); });
    hipMemcpy3DParms copy = {};
    HIP(hipGraphMemcpyNodeGetParams(nodes_of(copying).at(0), &copy));
    CHECK(copy.dstPtr.pitch == 64 && copy.srcPtr.pitch == 48 && copy.extent.width == 32 && copy.extent.height == 4);
    const Graph filling = capture(stream, [&] { HIP(hipMemset2DAsync(s.to, 64, 9, 32, 4, stream)); });
    hipMemsetParams fill = {};
    HIP(hipGraphMemsetNodeGetParams(nodes_of(filling).at(0), &fill));
    CHECK(fill.pitch == 64 && fill.width == 32 && fill.height == 4 && fill.elementSize == 1 && fill.value == 9);
}

#if SINCE_HIP(7, 1)
CASE(planes_of_wider_values, since_7_1) {
    Scene s;
    const auto rows_at = [&](size_t x, uint32_t value, unsigned size) {
        apply_fill({s.expected.data() + x, false, 128, 0}, {4 * size, 3, 1}, value, size);
        return s.to + x;
    };
    HIP(hipMemsetD2D8(rows_at(1, 0x11, 1), 128, 0x11, 4, 3));
    HIP(hipMemsetD2D8Async(rows_at(8, 0x22, 1), 128, 0x22, 4, 3, nullptr));
    HIP(hipMemsetD2D16(rows_at(18, 0x3344, 2), 128, 0x3344, 4, 3));
    HIP(hipMemsetD2D16Async(rows_at(32, 0x5566, 2), 128, 0x5566, 4, 3, nullptr));
    HIP(hipMemsetD2D32(rows_at(44, 0x778899aa, 4), 128, 0x778899aa, 4, 3));
    HIP(hipMemsetD2D32Async(rows_at(64, 0xbbccddee, 4), 128, 0xbbccddee, 4, 3, nullptr));
    s.verify();
}

CASE(wide_values_with_a_width_in_bytes, since_7_1) {
    Scene s;
    apply_fill({s.expected.data(), false, 64, 0}, {64, 3, 1}, 0x11223344, 4);
    HIP(hipMemsetD2D32(s.to, 64, 0x11223344, 64, 3));
    s.verify();
}

CASE(wide_values_past_the_pitch, since_7_1) {
    Scene s;
    CHECK_INVALID(hipMemsetD2D32(s.to, 64, 1, 17, 2));
    REQUIRE(!has_failed());
    CHECK_INVALID(hipMemsetD2D16(s.to, 64, 1, SIZE_MAX / 2 + 2, 2));
    s.verify();
}

// Three copies to a scene's target: from the device, from pinned and from pageable memory.
struct Batch : Scene {
    Batch() { std::copy(source.begin(), source.end(), pinned.get()); }

    hipError_t send(std::vector<hipMemcpyAttributes> attributes = {}, std::vector<size_t> starts = {}) {
        return hipMemcpyBatchAsync(targets, sources, sizes, 3, attributes.data(), starts.data(), starts.size(), &failed, stream);
    }
    void expect_all() {
        for (size_t i = 0; i < 3; ++i) {
            std::copy_n(&source[i], sizes[i], &expected[i * 300]);
        }
    }
    static hipMemcpyAttributes in_order(hipMemcpySrcAccessOrder order) { return {order, {}, {}, 0}; }

    Pinned<uint8_t> pinned{kSize};
    Stream stream;
    void *targets[3] = {to, to + 300, to + 600}, *sources[3] = {from, pinned + 1, &source[2]};
    size_t sizes[3] = {100, 7, 299}, failed = 0;
};

CASE(batch, since_7_1, sample) {
    Batch b;
    HIP(b.send());
    CHECK_EQ(b.failed, SIZE_MAX);
    b.expect_all();
    b.verify();
}

CASE(bad_batches, since_7_1) {
    Batch b;
    CHECK_INVALID(hipMemcpyBatchAsync(b.targets, b.sources, b.sizes, 0, nullptr, nullptr, 0, &b.failed, b.stream));
    CHECK_INVALID(hipMemcpyBatchAsync(b.targets, nullptr, b.sizes, 3, nullptr, nullptr, 0, &b.failed, b.stream));
    CHECK_INVALID(hipMemcpyBatchAsync(b.targets, b.sources, b.sizes, 3, nullptr, nullptr, 0, nullptr, b.stream));
    b.sizes[0] = 0;
    CHECK_INVALID(b.send());
    hipMemcpy3DBatchOp operation = b.volume.batch_form();
    CHECK_INVALID(hipMemcpy3DBatchAsync(0, &operation, &b.failed, 0, b.stream));
    CHECK_INVALID(hipMemcpy3DBatchAsync(1, &operation, &b.failed, 1, b.stream));
    b.verify();
}

CASE(failed_batch_copies_nothing, since_7_1) {
    Batch b;
    b.sizes[2] = 425;
    CHECK_INVALID(b.send());
    CHECK_EQ(b.failed, 2);
    hipMemcpy3DBatchOp operations[2] = {b.volume.batch_form(), b.volume.batch_form()};
    operations[1].extent.depth = 5;
    CHECK_INVALID(hipMemcpy3DBatchAsync(2, operations, &b.failed, 0, b.stream));
    CHECK_EQ(b.failed, 1);
    b.verify();
}

CASE(empty_volume_in_a_batch_is_checked, since_7_1) {
    Batch b;
    hipMemcpy3DBatchOp one = b.volume.batch_form();
    one.extent.depth = 0;
    HIP(hipMemcpy3DBatchAsync(1, &one, &b.failed, 0, b.stream));
    one.dst.op.ptr.rowLength = one.extent.width - 1;
    CHECK_INVALID(hipMemcpy3DBatchAsync(1, &one, &b.failed, 0, b.stream));
    CHECK_EQ(b.failed, 0u);
    one.dst.op.ptr = {nullptr, one.extent.width, 0, {}};
    CHECK_INVALID(hipMemcpy3DBatchAsync(1, &one, &b.failed, 0, b.stream));
    b.verify();
}

CASE(batch_refuses_memory_that_is_not_mapped, since_7_1) {
    Batch b;
    b.sources[1] = reinterpret_cast<void*>(0x10000);
    CHECK_INVALID(b.send({}, {}));
    CHECK_EQ(b.failed, 1u);
    b.verify();
}

CASE(batch_reads_sources_when_told_to, since_7_1) {
    Batch b;
    const auto any = Batch::in_order(hipMemcpySrcAccessOrderAny);
    CHECK_INVALID(b.send({any}, {1}));
    CHECK_INVALID(b.send({any, any}, {0, 3}));
    CHECK_INVALID(b.send({Batch::in_order(hipMemcpySrcAccessOrderInvalid)}, {0}));
    b.verify();
    {
        Gate gate(b.stream);
        gate.open_soon();
        HIP(b.send({any, Batch::in_order(hipMemcpySrcAccessOrderDuringApiCall)}, {0, 1}));
        b.pinned[1] ^= 1;
    }
    b.expect_all();
    b.verify();
    enqueue_on_host(b.stream, [&] { pause_briefly(), b.source[200] ^= 1; });
    b.pinned[1] ^= 1;
    HIP(b.send({Batch::in_order(hipMemcpySrcAccessOrderStream)}, {0}));
    HIP(hipStreamSynchronize(b.stream));
    b.expect_all();
    b.verify();
}
#endif

} // namespace copies::shapes
