"""Lets Triton work on CuPy's arrays, without PyTorch.

    triton.runtime.driver.set_active(CuPyDriver())
    kernel[grid](Pointer(array), ...)

Triton's own code still finds the HIP library, loads the kernels and launches them.
"""

from collections.abc import Callable, Sequence

import cupy as cp  # type: ignore[import-not-found]
import numpy as np  # type: ignore[import-not-found]
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils  # type: ignore[import-not-found]

TIMED_RUNS = 5


class Pointer:
    """A CuPy array as a kernel's argument."""

    def __init__(self, array: cp.ndarray) -> None:
        self.array = array
        self.dtype = array.dtype

    def data_ptr(self) -> int:
        return int(self.array.data.ptr)

    def ptr_range(self) -> int:
        """Within 2 GiB, Triton uses buffer instructions, as it does for PyTorch's tensors."""
        return int(self.array.data.mem.size)


def milliseconds(launch: Callable[[], object]) -> float:
    stream = cp.cuda.get_current_stream()
    start = stream.record()
    launch()
    end = stream.record()
    end.synchronize()
    return float(cp.cuda.get_elapsed_time(start, end))


def benchmark(launch: Callable[[], object], *, quantiles: Sequence[float]) -> list[float]:
    launch()  # compiles
    return list(np.quantile([milliseconds(launch) for _ in range(TIMED_RUNS)], quantiles))


class CuPyDriver(HIPDriver):  # type: ignore[misc]
    """Launches on CuPy's current device and stream."""

    def __init__(self) -> None:
        # The base class's constructor imports PyTorch.
        self.utils = HIPUtils()
        self.launcher_cls = HIPLauncher

    def get_current_device(self) -> int:
        return int(cp.cuda.runtime.getDevice())

    def set_current_device(self, device: int) -> None:
        cp.cuda.Device(device).use()

    def get_current_stream(self, device: int) -> int:
        return int(cp.cuda.get_current_stream(device).ptr)

    def get_benchmarker(self) -> Callable[..., list[float]]:
        """For `triton.autotune`."""
        return benchmark
