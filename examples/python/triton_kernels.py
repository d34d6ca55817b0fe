"""Usage: examples/python/run examples/python/triton_kernels.py [CHECK...]

Triton's kernels on CuPy's arrays, each compared with NumPy.
"""

# mypy: allow-untyped-decorators

import subprocess
import sys

import checks
import cupy as cp  # type: ignore[import-not-found]
import numpy as np  # type: ignore[import-not-found]
import triton  # type: ignore[import-not-found]
import triton.language as tl  # type: ignore[import-not-found]
from cupy_driver import CuPyDriver, Pointer
from cupy_kernels import COUNT, sample
from numpy.testing import assert_allclose, assert_array_equal  # type: ignore[import-not-found]


@triton.jit
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    tl.store(out + index, tl.load(x + index, inside) + tl.load(y + index, inside), inside)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr) -> None:
    """One program for each row."""
    column = tl.arange(0, BLOCK)
    index, inside = tl.program_id(0) * columns + column, column < columns
    row = tl.load(x + index, inside, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + index, powers / tl.sum(powers), inside)


@triton.jit
def multiply(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor, TILE: tl.constexpr
) -> None:
    """One program for each tile of the product of an m×k and a k×n matrix."""
    down, across = tl.arange(0, TILE)[:, None], tl.arange(0, TILE)[None, :]
    row, column = tl.program_id(0) * TILE + down, tl.program_id(1) * TILE + across
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TILE):
        left = tl.load(a + row * k + start + across, (row < m) & (start + across < k), other=0)
        right = tl.load(b + (start + down) * n + column, (start + down < k) & (column < n), other=0)
        # On gfx942 the default is TF32, which keeps 10 bits of each factor.
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(out + row * n + column, total, (row < m) & (column < n))


def launch_add(*arrays: cp.ndarray) -> None:
    add[(triton.cdiv(COUNT, 1024),)](*map(Pointer, arrays), COUNT, BLOCK=1024)


def check_vector_add() -> None:
    x, y, out = sample(COUNT), sample(COUNT, seed=1), cp.zeros(COUNT + 1, cp.float32)
    launch_add(cp.asarray(x), cp.asarray(y), out)
    assert_array_equal(out.get(), np.append(x + y, 0))


def check_vector_add_in_a_graph() -> None:
    """CuPy captures Triton's launch, which it can only if the two share a runtime."""
    x = sample(COUNT)
    with cp.cuda.Stream(non_blocking=True) as stream:
        a = cp.asarray(x)
        launch_add(a, a, a)
        stream.begin_capture()
        launch_add(a, a, a)
        graph = stream.end_capture()
        for _ in range(3):
            graph.launch()
        assert_array_equal(a.get(), x * 16)


def check_softmax() -> None:
    x, out = sample(67, 781) * 5, cp.zeros((67, 781), cp.float32)
    softmax[(67,)](Pointer(cp.asarray(x)), Pointer(out), 781, BLOCK=1024)
    powers = np.exp(x.astype(np.float64))
    assert_allclose(out.get(), powers / powers.sum(axis=1, keepdims=True), rtol=2e-5)


def multiplies(kernel: triton.KernelInterface, dtype: type, m: int, n: int, k: int, **constants: int) -> None:
    def grid(chosen: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(m, chosen["TILE"]), triton.cdiv(n, chosen["TILE"])

    x, y, out = sample(m, k).astype(dtype), sample(k, n, seed=1).astype(dtype), cp.zeros((m, n), cp.float32)
    kernel[grid](Pointer(cp.asarray(x)), Pointer(cp.asarray(y)), Pointer(out), m, n, k, **constants)
    assert_allclose(out.get(), x.astype(np.float64) @ y.astype(np.float64), atol=1e-4)


def check_matrix_multiply() -> None:
    multiplies(multiply, np.float32, 100, 70, 90, TILE=32)


def check_matrix_multiply_half() -> None:
    multiplies(multiply, np.float16, 128, 192, 160, TILE=64)


def check_matrix_multiply_tuned() -> None:
    configurations = [triton.Config({"TILE": 16}, num_warps=1), triton.Config({"TILE": 32}, num_warps=2)]
    multiplies(triton.autotune(configurations, key=["m", "n", "k"])(multiply), np.float16, 50, 70, 90)


def check_loaded_before_cupy() -> None:
    """With no HIP library in the process yet, Triton searches the disk for AMD's, and opens it by its path."""
    program = """
from triton.backends.amd.driver import HIPUtils
HIPUtils().get_device_properties(0)
import checks, cupy_driver, triton, triton_kernels
triton.runtime.driver.set_active(cupy_driver.CuPyDriver())
triton_kernels.check_vector_add_in_a_graph()
checks.hip_library()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


if __name__ == "__main__":
    triton.runtime.driver.set_active(CuPyDriver())
    checks.main(globals())
