"""Usage: examples/python/run examples/python/cupy_kernels.py [CHECK...]

CuPy's kernels, streams, memory pools and graphs, each compared with NumPy.
"""

import checks
import cupy as cp  # type: ignore[import-not-found]
import numpy as np  # type: ignore[import-not-found]
from numpy.testing import assert_allclose, assert_array_equal  # type: ignore[import-not-found]

# No multiple of a wave or a block.
COUNT = 10_007
RAW_SOURCE = r"""
__device__ float offset;

template <typename T> __global__ void transpose(const T* in, T* out, int rows, int columns) {
    __shared__ T tile[16][17];
    int row = blockIdx.y * 16, column = blockIdx.x * 16, x = threadIdx.x, y = threadIdx.y;
    if (row + y < rows && column + x < columns) tile[y][x] = in[(row + y) * columns + column + x];
    __syncthreads();
    if (column + y < columns && row + x < rows) out[(column + y) * rows + row + x] = tile[x][y];
}

extern "C" __global__ void histogram(const int* values, int count, int* bins, int bin_count) {
    extern __shared__ int local[];
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) local[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&local[values[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) atomicAdd(&bins[bin], local[bin]);
}

extern "C" __global__ void add_offset(float* values) { values[threadIdx.x] += offset; }
"""


def sample(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def check_elementwise() -> None:
    x, y = sample(COUNT), sample(COUNT, seed=1)
    a, b = cp.asarray(x), cp.asarray(y)
    assert_array_equal((a * b + a).get(), x * y + x)
    assert_allclose(cp.exp(a).get(), np.exp(x), rtol=1e-6)


def check_elementwise_strided() -> None:
    x, row = sample(67, 131), sample(34)
    assert_array_equal((cp.asarray(x)[::2].T + cp.asarray(row)).get(), x[::2].T + row)


def check_elementwise_types() -> None:
    x = sample(COUNT) * 100
    a = cp.asarray(x)
    assert_array_equal(a.astype(cp.float16).get(), x.astype(np.float16))
    assert_array_equal((a.astype(cp.int64) // 7).get(), x.astype(np.int64) // 7)
    assert_allclose(cp.sin(a, dtype=cp.float64).get(), np.sin(x, dtype=np.float64), rtol=1e-14)


def check_elementwise_kernel() -> None:
    squared_difference = cp.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "squared_difference")
    x, y = sample(COUNT), sample(COUNT, seed=1)
    assert_array_equal(squared_difference(cp.asarray(x), cp.asarray(y)).get(), (x - y) ** 2)


def check_reduction() -> None:
    x = sample(COUNT)
    a = cp.asarray(x)
    assert_allclose(a.sum().get(), x.sum(dtype=np.float64), atol=1e-3)
    assert_array_equal(a.argmax().get(), x.argmax())


def check_reduction_along_axes() -> None:
    x = sample(67, 131)
    for axis in (0, 1):
        assert_array_equal(cp.asarray(x).max(axis=axis).get(), x.max(axis=axis))


def check_reduction_kernel() -> None:
    norm = cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "norm")
    x = sample(67, 131)
    assert_allclose(norm(cp.asarray(x), axis=1).get(), np.linalg.norm(x, axis=1), rtol=1e-5)


def check_scan() -> None:
    x = (sample(COUNT) * 100).astype(np.int64)
    assert_array_equal(cp.cumsum(cp.asarray(x)).get(), np.cumsum(x))


def check_sort() -> None:
    """Its kernels are rocThrust's, compiled into the wheel."""
    x = sample(COUNT)
    assert_array_equal(cp.sort(cp.asarray(x)).get(), np.sort(x))


def check_raw_kernel() -> None:
    values = np.random.default_rng(0).integers(100, size=COUNT, dtype=np.int32)
    bins = cp.zeros(100, cp.int32)
    histogram = cp.RawKernel(RAW_SOURCE, "histogram")
    histogram((8,), (256,), (cp.asarray(values), np.int32(COUNT), bins, np.int32(100)), shared_mem=bins.nbytes)
    assert_array_equal(bins.get(), np.bincount(values))


def check_raw_template() -> None:
    """CuPy never takes a template from its cache, so this always reaches the compiler."""
    transpose = cp.RawModule(code=RAW_SOURCE, name_expressions=["transpose<float>"]).get_function("transpose<float>")
    x, out = sample(67, 131), cp.empty((131, 67), cp.float32)
    transpose((9, 5), (16, 16), (cp.asarray(x), out, np.int32(67), np.int32(131)))
    assert_array_equal(out.get(), x.T)
    assert_array_equal(transpose.shared_size_bytes, 16 * 17 * 4)


def check_raw_global() -> None:
    module = cp.RawModule(code=RAW_SOURCE)
    cp.ndarray(1, cp.float32, module.get_global("offset")).set(np.array([2.5], np.float32))
    x = sample(64)
    a = cp.asarray(x)
    module.get_function("add_offset")((1,), (64,), (a,))
    assert_array_equal(a.get(), x + 2.5)


def check_streams() -> None:
    """Two streams take turns on one array, and only events order them."""
    x = sample(COUNT)
    a = cp.asarray(x)
    streams = [cp.cuda.Stream(non_blocking=True) for _ in range(2)]
    first = last = cp.cuda.Stream.null.record()
    for turn in range(8):
        with streams[turn % 2] as stream:
            stream.wait_event(last)
            a *= 0.5
            a += turn
            last = stream.record()
        x = x * 0.5 + turn
    last.synchronize()
    assert_array_equal(a.get(), x)
    assert cp.cuda.get_elapsed_time(first, last) > 0


def check_stream_host_function() -> None:
    """Python runs on the runtime's thread, after a copy into pinned memory."""
    x, seen = sample(COUNT), list[np.ndarray]()
    pinned = np.frombuffer(cp.cuda.alloc_pinned_memory(x.nbytes), x.dtype, COUNT)
    with cp.cuda.Stream(non_blocking=True) as stream:
        a = cp.asarray(x)
        (a + a).get(out=pinned, blocking=False)
        stream.launch_host_func(lambda array: seen.append(array.copy()), pinned)
        stream.synchronize()
    assert_array_equal(seen, [x + x])


def doubled_in(pool: cp.cuda.MemoryPool) -> None:
    """Computes with the pool's memory, and gives it all back."""
    x = sample(COUNT)
    with cp.cuda.using_allocator(pool.malloc):
        a = cp.asarray(x)
        assert_array_equal((a + a).get(), x + x)
        assert pool.used_bytes() >= x.nbytes


def check_pool() -> None:
    pool = cp.cuda.MemoryPool()
    doubled_in(pool)
    held = pool.total_bytes()
    doubled_in(pool)
    assert (pool.used_bytes(), pool.total_bytes()) == (0, held)
    pool.free_all_blocks()
    assert pool.total_bytes() == 0


def check_pool_of_managed_memory() -> None:
    doubled_in(cp.cuda.MemoryPool(cp.cuda.malloc_managed))


def check_pool_out_of_memory() -> None:
    pool = cp.cuda.MemoryPool()
    with np.testing.assert_raises(cp.cuda.memory.OutOfMemoryError):
        pool.malloc(1 << 50)
    doubled_in(pool)


def check_graph() -> None:
    x = sample(COUNT)
    with cp.cuda.Stream(non_blocking=True) as stream:
        a = cp.asarray(x)
        stream.begin_capture()
        a *= 0.5
        a += 1
        graph = stream.end_capture()
        assert_array_equal(a.get(), x)
        for _ in range(5):
            graph.launch()
            x = x * 0.5 + 1
        assert_array_equal(a.get(), x)


def check_graph_with_branches() -> None:
    """The capture forks to a second stream and joins again. Each launch sees new input."""
    side = cp.cuda.Stream(non_blocking=True)
    a, square, double, copy = (cp.empty(COUNT, cp.float32) for _ in range(4))
    largest = cp.empty((), cp.float32)
    with cp.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        side.wait_event(stream.record())
        with side:
            cp.multiply(a, a, out=square)
        copy.data.copy_from_device_async(a.data, a.nbytes)
        cp.add(a, copy, out=double)
        stream.wait_event(side.record())
        square += double
        square.max(out=largest)
        graph = stream.end_capture()
        for seed in range(3):
            x = sample(COUNT, seed=seed)
            a.set(x)
            graph.launch()
            assert_array_equal(square.get(), x * x + (x + x))
            assert_array_equal(largest.get(), (x * x + (x + x)).max())


if __name__ == "__main__":
    checks.main(globals())
